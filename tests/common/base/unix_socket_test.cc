#include "common/base/unix_socket.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <string>

#include "tests/support/temp_directory.h"

namespace paddock {
namespace {

TEST(UnixSocket, SupportsPathLongerThanSocketAddress) {
  const testing::TempDirectory directory;
  const std::string path =
      directory.Write(std::string(200, 'x') + "/f", "").parent_path() / "socket";
  const absl::StatusOr<UniqueFd> listener = ListenUnix(path);
  ASSERT_TRUE(listener.ok()) << listener.status();
  const absl::StatusOr<UniqueFd> client = ConnectUnix(path);
  ASSERT_TRUE(client.ok()) << client.status();
  EXPECT_EQ(GetPeerUid(AcceptUnix(listener->get()).get()), geteuid());
}

}  // namespace
}  // namespace paddock
