#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "common/base/text.h"
#include "host/cli/unary_command.h"
#include "host/report/result_format.h"
#include "host/report/table.h"

namespace paddock::cli {
namespace {

std::string FormatTokensTable(const TokenList& list) {
  if (list.tokens().empty()) return "No tokens.\n";
  Table table({{"id"}, {"user"}, {"role"}, {"projects"}, {"created"}, {"expires"}});
  for (const Token& token : list.tokens()) {
    table.Add({token.id(), token.user(), absl::AsciiStrToLower(Token::Role_Name(token.role())),
               absl::StrJoin(token.projects(), ","), FormatLocalTime(token.created_at()),
               FormatLocalTime(token.expires_at())});
  }
  return table.Render();
}

absl::StatusOr<Exit> ManageTokens(const Arguments& arguments) {
  if (int{arguments.Has("list")} + int{arguments.Has("revoke")} + arguments.operands.size() != 1) {
    return absl::InvalidArgumentError("specify exactly one of: a user name, --list, --revoke ID");
  }
  if (arguments.Has("list")) {
    return CallAndPrint<TokenList>(arguments, "ListTokens", NoArguments(), FormatTokensTable);
  }
  if (arguments.Has("revoke")) {
    return CallAndPrint<Token>(
        arguments, "RevokeToken", MakeId(arguments.Value("revoke")),
        [](const Token& token) { return EscapeControlCharacters(token.id()) + " is revoked.\n"; });
  }
  Token token;
  token.set_user(arguments.operands.front());
  Token::Role role{};
  if (!Token::Role_Parse(absl::AsciiStrToUpper(arguments.Value("role")), &role)) {
    return absl::InvalidArgumentError("--role must be view, submit or admin, not \"" +
                                      arguments.Value("role") + "\"");
  }
  token.set_role(role);
  for (const absl::string_view project :
       absl::StrSplit(arguments.Value("projects"), ',', absl::SkipWhitespace())) {
    token.add_projects(std::string(absl::StripAsciiWhitespace(project)));
  }
  ASSIGN_OR_RETURN(const double lifetime_s, ParseDurationOption(arguments, "for"));
  token.set_lifetime_s(lifetime_s);
  return CallAndPrint<Token>(arguments, "CreateToken", token, [](const Token& created) {
    return EscapeControlCharacters(created.secret()) + "\n";
  });
}

absl::StatusOr<Exit> ShowAudit(const Arguments& arguments) {
  AuditRequest request;
  ASSIGN_OR_RETURN(const uint32_t limit, ParseCountOption(arguments, "limit"));
  request.set_limit(limit);
  return CallAndPrint<AuditLog>(arguments, "ReadAudit", request, [](const AuditLog& log) {
    Table table({{"time"}, {"user"}, {"project"}, {"action"}, {"detail"}});
    for (const AuditLog::Entry& entry : log.entries()) {
      table.Add({FormatLocalTime(entry.at()), entry.user(), entry.project(), entry.action(),
                 entry.detail()});
    }
    return table.Render();
  });
}

}  // namespace

Command BuildTokenCommand() {
  return {.name = "token",
          .summary = "Create, list or revoke tokens; a secret is printed only at creation",
          .operands = Command::Operands::kZeroOrOne,
          .operand_usage = "[USER]",
          .options = {{"role", "ROLE", "view, submit or admin"},
                      {"projects", "A,B",
                       "projects that the token can access (default: the current project)"},
                      {"for", "TIME", "token lifetime (default: unlimited)"},
                      {"list", "", "list the tokens"},
                      {"revoke", "ID", "revoke a token"}},
          .examples = {"paddock token ci --role submit --projects vision", "paddock token --list"},
          .run = ManageTokens};
}

Command BuildAuditCommand() {
  return {.name = "audit",
          .summary = "Print the audit log, newest first",
          .options = {{"limit", "N", "maximum number of entries (default: 50)"}},
          .examples = {"paddock audit --limit 200"},
          .run = ShowAudit};
}

}  // namespace paddock::cli
