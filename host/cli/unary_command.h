#pragma once

#include "host/cli/output.h"
#include "host/client/farm_client.h"

namespace paddock::cli {

// Implements a command that is one unary RPC. Prints the reply as JSON or with `format_reply`.
template <typename Reply, typename Formatter>
absl::StatusOr<Exit> CallAndPrint(const Arguments& arguments, const std::string& method,
                                  const google::protobuf::Message& request,
                                  Formatter format_reply) {
  ASSIGN_OR_RETURN(const auto farm, ConnectToFarm());
  ASSIGN_OR_RETURN(const Reply reply, farm->CallUnary<Reply>(method, request));
  RETURN_IF_ERROR(PrintReply(arguments, reply, [&] { return format_reply(reply); }));
  return Exit::kOk;
}

inline Id MakeId(const std::string& text) {
  Id id;
  id.set_id(text);
  return id;
}

}  // namespace paddock::cli
