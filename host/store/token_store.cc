#include "host/store/token_store.h"

#include "common/base/sha256.h"
#include "common/base/text.h"
#include "host/store/stored_message.h"
#include "host/store/wall_clock.h"

namespace paddock {

absl::StatusOr<Token> AddToken(Store& store, Token token) {
  // The secret has 192 random bits, so SHA-256 is sufficient; no key derivation function is needed.
  const std::string secret = "pdk_" + GenerateRandomHex(24);
  const int64_t now_ms = GetWallClockMs();
  const int64_t expiry_ms =
      token.lifetime_s() > 0 ? now_ms + static_cast<int64_t>(1000 * token.lifetime_s()) : INT64_MAX;
  token.clear_secret();
  token.set_id(GenerateRandomHex(6));
  token.set_created_at(FormatWallClock(now_ms));
  token.set_expires_at(expiry_ms == INT64_MAX ? "" : FormatWallClock(expiry_ms));
  RETURN_IF_ERROR(store.Transact([&] {
    store.SyncAtCommit();
    RETURN_IF_ERROR(store.Execute("DELETE FROM tokens WHERE until_ms <= $1", {now_ms}));
    return store.Execute(
        "INSERT INTO tokens VALUES ($1, $2, $3, $4)",
        {ComputeSha256(secret), token.id(), expiry_ms, Blob{token.SerializeAsString()}});
  }));
  token.set_secret(secret);
  return token;
}

absl::StatusOr<std::optional<Token>> FindToken(Store& store, const std::string& secret) {
  ASSIGN_OR_RETURN(
      const std::vector<Token> found,
      ParseRows<Token>(store.Query("SELECT token FROM tokens WHERE digest = $1 AND until_ms > $2",
                                   {ComputeSha256(secret), GetWallClockMs()})));
  return found.empty() ? std::nullopt : std::optional(found[0]);
}

absl::StatusOr<std::vector<Token>> ListTokens(Store& store) {
  return ParseRows<Token>(
      store.Query("SELECT token FROM tokens WHERE until_ms > $1 ORDER BY id", {GetWallClockMs()}));
}

absl::StatusOr<Token> RevokeToken(Store& store, const std::string& id) {
  std::vector<Token> revoked;
  RETURN_IF_ERROR(store.Transact([&]() -> absl::Status {
    store.SyncAtCommit();
    ASSIGN_OR_RETURN(revoked, ParseRows<Token>(store.Query(
                                  "DELETE FROM tokens WHERE id = $1 RETURNING token", {id})));
    return absl::OkStatus();
  }));
  if (!revoked.empty()) return revoked[0];
  return absl::NotFoundError("no token has that id: paddock token --list shows them");
}

}  // namespace paddock
