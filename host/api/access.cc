// Authentication, authorization and the audit log.
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/core.h>
#include <google/protobuf/descriptor.pb.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "common/base/text.h"
#include "host/api/farm.h"
#include "host/store/audit_log.h"
#include "host/store/job_store.h"
#include "host/store/token_store.h"
#include "host/store/wall_clock.h"

namespace paddock {
namespace {

constexpr const char* kOwnerUserName = "owner";
constexpr size_t kMaxAuditDetailBytes = 300;
constexpr uint32_t kDefaultAuditEntries = 50;
constexpr uint32_t kMaxAuditEntries = 10'000;
constexpr double kMaxTokenLifetimeS = 100.0 * 365 * 24 * 3600;

// Returns the detail field of an audit log entry. The detail omits token secrets, and job requests
// because they can be very large.
std::string FormatAuditDetail(const google::protobuf::Message& request,
                              const google::protobuf::Message& reply) {
  if (const auto* job = dynamic_cast<const Job*>(&reply)) return job->job() + " " + job->name();
  if (const auto* token = dynamic_cast<const Token*>(&reply)) {
    return fmt::format("{} for {}, as {}", token->id(), token->user(),
                       Token::Role_Name(token->role()));
  }
  const bool use_reply = dynamic_cast<const DeviceList*>(&reply) == nullptr;
  return (use_reply ? reply : request).ShortDebugString();
}

}  // namespace

absl::Status CheckName(const char* subject, const std::string& name) {
  if (!name.empty() && name.size() <= 64 && absl::ascii_isalnum(name[0]) &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") == std::string::npos) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      fmt::format("{} is \"{}\"; it must have 1 to 64 letters, digits, dots, dashes and "
                  "underscores, and start with a letter or a digit",
                  subject, EscapeControlCharacters(name.substr(0, 80))));
}

absl::Status CheckDevicesSpecified(const Caller& caller, bool has_selector) {
  if (has_selector || caller.credentials.is_owner) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "a request to a shared daemon must select devices: specify --on, with a selector or \"all\"");
}

bool Caller::CanAccessProject(const std::string& other_project) const {
  return role == Token::ADMIN || std::ranges::contains(projects, other_project);
}

absl::Status Caller::CheckCanActFor(const std::string& owner) const {
  if (role == Token::ADMIN || user == owner) return absl::OkStatus();
  return absl::PermissionDeniedError(
      fmt::format("only the owner, {}, or an admin can do this", owner));
}

absl::StatusOr<Caller> FarmApi::Authenticate(const Credentials& credentials,
                                             Token::Role required_role) const {
  Caller caller{{.user = kOwnerUserName}, credentials, Token::ADMIN, {kDefaultProject}};
  if (!credentials.is_owner) {
    const std::string& header = credentials.authorization;
    constexpr absl::string_view kScheme = "bearer ";
    if (!absl::StartsWithIgnoreCase(header, kScheme)) {
      return absl::UnauthenticatedError(
          "this daemon needs a token: set PADDOCK_TOKEN, or send Authorization: Bearer TOKEN");
    }
    const std::string secret(absl::StripAsciiWhitespace(header.substr(kScheme.size())));
    ASSIGN_OR_RETURN(const std::optional<Token> token, FindToken(store_, secret));
    if (!token) {
      return absl::UnauthenticatedError(
          "the token is unknown, revoked or expired: request a new one from an admin");
    }
    caller.user = token->user();
    caller.role = token->role();
    caller.projects.assign(token->projects().begin(), token->projects().end());
  }
  last_call_ns_ = NowNs();
  if (caller.role < required_role) {
    return absl::PermissionDeniedError(
        fmt::format("this call needs the role {}, and the token has {}",
                    absl::AsciiStrToLower(Token::Role_Name(required_role)),
                    absl::AsciiStrToLower(Token::Role_Name(caller.role))));
  }
  caller.project = credentials.project.empty() ? caller.projects.at(0)
                                               : absl::AsciiStrToLower(credentials.project);
  RETURN_IF_ERROR(CheckName("the project name", caller.project));
  if (!caller.CanAccessProject(caller.project)) {
    return absl::PermissionDeniedError("the token is not for the project " + caller.project);
  }
  caller.may_use_local = config_.allow_local || (credentials.is_owner && !config_.is_shared());
  return caller;
}

std::chrono::nanoseconds FarmApi::GetIdleTime() const {
  return std::chrono::nanoseconds(NowNs() - last_call_ns_);
}

void FarmApi::Audit(const Caller& caller, const char* action,
                    const google::protobuf::Message& request,
                    const google::protobuf::Message& reply) const {
  const auto* method = WatchRequest::descriptor()->file()->service(0)->FindMethodByName(action);
  if (method->options().idempotency_level() == google::protobuf::MethodOptions::NO_SIDE_EFFECTS) {
    return;
  }
  AuditLog::Entry entry;
  entry.set_at(FormatWallClock(GetWallClockMs()));
  entry.set_user(caller.user);
  entry.set_project(caller.project);
  entry.set_action(action);
  entry.set_detail(SanitizeUtf8(FormatAuditDetail(request, reply).substr(0, kMaxAuditDetailBytes)));
  spdlog::info("{} in {}: {} {}", EscapeControlCharacters(caller.user), caller.project, action,
               EscapeControlCharacters(entry.detail()));
  // The operation has already committed, so if the audit write fails, log the error instead of
  // returning it.
  if (const absl::Status store_status = AddAuditEntry(store_, entry); !store_status.ok()) {
    spdlog::error("{}", GetMessage(store_status));
  }
}

absl::StatusOr<Token> FarmApi::CreateToken(const Caller& caller, const Token& request) const {
  if (request.user().empty() || request.user().size() > 200 || request.user() == kOwnerUserName ||
      EscapeControlCharacters(request.user()) != request.user()) {
    return absl::InvalidArgumentError(
        "the token's user must have 1 to 200 printable bytes, and must not be \"owner\"");
  }
  if (request.role() < Token::VIEW || request.role() > Token::ADMIN) {
    return absl::InvalidArgumentError("a token needs a role: view, submit or admin");
  }
  if (!(request.lifetime_s() >= 0 && request.lifetime_s() <= kMaxTokenLifetimeS)) {
    return absl::InvalidArgumentError(
        fmt::format("lifetime_s is {:g}; it must be from 0 to {:.0f} (100 years)",
                    request.lifetime_s(), kMaxTokenLifetimeS));
  }
  Token token = request;
  if (token.projects().empty()) token.add_projects(caller.project);
  for (std::string& project : *token.mutable_projects()) {
    absl::AsciiStrToLower(&project);
    RETURN_IF_ERROR(CheckName("the project name", project));
  }
  return AddToken(store_, std::move(token));
}

absl::StatusOr<TokenList> FarmApi::ListTokens(const Caller& /*caller*/,
                                              const NoArguments& /*request*/) const {
  ASSIGN_OR_RETURN(const std::vector<Token> tokens, paddock::ListTokens(store_));
  TokenList list;
  list.mutable_tokens()->Add(tokens.begin(), tokens.end());
  return list;
}

absl::StatusOr<Token> FarmApi::RevokeToken(const Caller& /*caller*/, const Id& request) const {
  return paddock::RevokeToken(store_, request.id());
}

absl::StatusOr<AuditLog> FarmApi::ReadAudit(const Caller& /*caller*/,
                                            const AuditRequest& request) const {
  const uint32_t limit = request.limit() == 0 ? kDefaultAuditEntries : request.limit();
  ASSIGN_OR_RETURN(const auto entries,
                   paddock::ReadAudit(store_, std::min(limit, kMaxAuditEntries)));
  AuditLog log;
  log.mutable_entries()->Add(entries.begin(), entries.end());
  return log;
}

}  // namespace paddock
