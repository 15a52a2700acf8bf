#include "agent/events/event_spool.h"

#include <gmock/gmock.h>

#include <cstdint>
#include <filesystem>
#include <vector>

#include "common/base/status.h"
#include "tests/support/temp_directory.h"

namespace paddock {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Event MakeLaunchedEvent() {
  Event event;
  event.mutable_launched()->set_load_ns(7);
  return event;
}

std::vector<uint32_t> ReadEventNumbers(const Spool& spool, uint32_t after_event) {
  Spool::Cursor cursor{.after_event = after_event};
  std::vector<uint32_t> numbers;
  const EventBatch batch = spool.Read(&cursor);
  for (const Event& event : batch.events()) numbers.push_back(event.number());
  return numbers;
}

TEST(Spool, ResumesAfterAnyEventAndRecoversFromTruncation) {
  const testing::TempDirectory directory;
  const std::filesystem::path path = directory.path() / "plan";
  const auto first = *Spool::Open(path);
  for (int i = 0; i < 3; ++i) first->Append(MakeLaunchedEvent());
  EXPECT_THAT(ReadEventNumbers(*first, 1), ElementsAre(2, 3));

  resize_file(path, file_size(path) - 1);
  const auto second = *Spool::Open(path);
  EXPECT_FALSE(second->ended());
  Event end;
  end.mutable_ended();
  second->Append(end);
  EXPECT_THAT(ReadEventNumbers(*second, 0), ElementsAre(1, 2, 3));
  EXPECT_TRUE((*Spool::Open(path))->ended());
}

TEST(Spool, BuffersEventsInMemoryWhenDiskIsFull) {
  const auto spool = *Spool::Open("/dev/full");
  spool->Append(MakeLaunchedEvent());
  spool->Append(MakeLaunchedEvent());
  EXPECT_THAT(GetMessage(spool->status()), HasSubstr("No space left"));
  EXPECT_THAT(ReadEventNumbers(*spool, 0), ElementsAre(1, 2));
}

}  // namespace
}  // namespace paddock
