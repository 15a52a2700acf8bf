// Stores access tokens.
#pragma once

#include "host/store/store.h"
#include "proto/lab.pb.h"

namespace paddock {

// Returns `token` with a new id and secret. Only the secret's hash is stored.
absl::StatusOr<Token> AddToken(Store& store, Token token);
// Returns nullopt if `secret` is unknown, revoked or expired.
absl::StatusOr<std::optional<Token>> FindToken(Store& store, const std::string& secret);
absl::StatusOr<std::vector<Token>> ListTokens(Store& store);
absl::StatusOr<Token> RevokeToken(Store& store, const std::string& id);

}  // namespace paddock
