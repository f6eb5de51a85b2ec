// As ../c/host.c, with the C++ header.
#include <chrono>
#include <iostream>
#include <moonwire.hpp>

namespace {

int64_t call_each(moonwire::runtime &lua, int64_t count) {
  auto site = lua.site<int64_t(int64_t, int64_t)>("workloads", "callback");
  int64_t sum = 0;
  for (int64_t i = 0; i < count; i++) sum = site(sum, 1);
  return sum;
}

int64_t call_in_batches(moonwire::runtime &lua, int64_t count) {
  auto site = lua.site<int64_t(int64_t, int64_t)>("workloads", "callback");
  std::vector<std::tuple<int64_t, int64_t>> args(1000);
  int64_t sum = 0;
  for (int64_t done = 0; done < count; done += 1000) {
    for (auto &pair : args) pair = {done, 1};
    for (const int64_t result : site.batch(args)) sum += result - done;
  }
  return sum;
}

void serve(moonwire::runtime &lua) {
  std::string workload;
  for (int64_t count = 0; std::cin >> workload >> count;) {
    const auto started = std::chrono::steady_clock::now();
    if (workload != "batch" && workload != "callback") {
      lua.site<void(int64_t)>("workloads", workload.c_str())(count);
    } else if ((workload == "batch" ? call_in_batches(lua, count) : call_each(lua, count)) != count) {
      throw std::runtime_error("the sum is wrong");
    }
    std::cout << std::chrono::nanoseconds(std::chrono::steady_clock::now() - started).count() << '\n' << std::flush;
  }
}

}  // namespace

int main(int count, char **arguments) try {
  if (count != 3) return 2;
  mw_set_log(nullptr, nullptr, MW_LOG_WARN);
  moonwire::config settings;
  settings.script_roots = {arguments[1]};
  settings.plugin_folders = {arguments[2]};
  moonwire::runtime lua(settings);
  serve(lua);
  return 0;
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
