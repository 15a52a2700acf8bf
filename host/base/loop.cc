#include "host/base/loop.h"

#include <asio/co_spawn.hpp>
#include <asio/impl/src.hpp>
#include <asio/post.hpp>
#include <asio/redirect_error.hpp>
#include <asio/thread_pool.hpp>
#include <asio/use_awaitable.hpp>
#include <future>

namespace paddock {
namespace {

thread_local InjectedClock* injected_clock = nullptr;

}  // namespace

Clock::time_point Clock::now() {
  return injected_clock == nullptr ? std::chrono::steady_clock::now() : injected_clock->GetTime();
}

struct Loop::Workers {
  asio::thread_pool pool{4};
};

Loop::Loop() : workers_(std::make_unique<Workers>()) {}
Loop::Loop(InjectedClock* clock) { injected_clock = clock; }

Loop::~Loop() {
  if (!workers_) injected_clock = nullptr;
}

void Loop::Run() {
  const auto work_guard = asio::make_work_guard(context_);
  context_.run();
}

void Loop::Spawn(Task<> task) {
  asio::co_spawn(context_, std::move(task), [](const std::exception_ptr& exception) {
    if (exception) std::rethrow_exception(exception);
  });
}

Task<> Loop::RunOnWorkerThread(const std::function<void()>& work) {
  const auto start_work = [this, &work](auto resume) {
    auto run_and_resume = [this, &work, resume = std::move(resume)]() mutable {
      work();
      asio::post(context_, std::move(resume));
    };
    if (workers_) {
      asio::post(workers_->pool, std::move(run_and_resume));
    } else {
      asio::post(context_, std::move(run_and_resume));
    }
  };
  co_await asio::async_initiate<decltype(asio::use_awaitable), void()>(start_work,
                                                                       asio::use_awaitable);
}

void Loop::BlockOn(Task<> task) {
  const auto done = std::make_shared<std::promise<void>>();
  std::future<void> future = done->get_future();
  asio::co_spawn(context_, std::move(task), [done](const std::exception_ptr& exception) {
    if (exception) std::rethrow_exception(exception);
    done->set_value();
  });
  future.get();
}

Task<> Notifier::WaitUntil(Clock::time_point deadline) {
  InjectedClock* const clock = injected_clock;
  const Clock::time_point real_deadline = clock == nullptr ? deadline : Clock::time_point::max();
  asio::steady_timer timer(co_await asio::this_coro::executor, real_deadline);
  if (clock != nullptr) clock->AddTimer(&timer, deadline);
  const auto entry = waiters_.insert(waiters_.end(), &timer);
  std::error_code ignored_error;
  co_await timer.async_wait(asio::redirect_error(asio::use_awaitable, ignored_error));
  waiters_.erase(entry);
  if (clock != nullptr) clock->RemoveTimer(&timer);
}

void Notifier::NotifyAll() {
  for (asio::steady_timer* timer : waiters_) timer->cancel();
}

Task<> Sleep(Clock::duration duration) {
  Notifier timer;
  co_await timer.WaitFor(duration);
}

}  // namespace paddock
