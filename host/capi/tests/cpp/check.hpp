// Assertions for the C++ test programs, each of which ends at its first failure.

#ifndef MOONWIRE_TESTS_CHECK_HPP
#define MOONWIRE_TESTS_CHECK_HPP

#include <cstdio>
#include <cstdlib>
#include <moonwire.hpp>

namespace mw = moonwire;

[[noreturn]] inline void stop(int line, const std::string &reason) {
  std::fprintf(stderr, "line %d: %s\n", line, reason.c_str());
  std::_Exit(1);
}

inline bool contains(const std::string &text, const char *part) { return text.find(part) != std::string::npos; }

template <class Body>
mw::error expect_error(int line, const char *part, Body body) {
  try {
    body();
  } catch (const mw::error &error) {
    if (!contains(error.what(), part)) stop(line, std::string("another error: ") + error.what());
    return error;
  }
  stop(line, "nothing was thrown");
}

#define CHECK(...) ((__VA_ARGS__) ? void() : stop(__LINE__, #__VA_ARGS__))
#define THROWS(part, ...) expect_error(__LINE__, part, [&] { __VA_ARGS__; })

// Adds a module as the global `m`, beside `fails(part, f, ...)`.
inline void expose(mw::runtime &lua, mw::module &bound) {
  lua.add(std::move(bound));
  lua.eval(R"lua(
    m = require("m")
    function fails(part, ...)
      local ok, message = pcall(...)
      if ok or not tostring(message):find(part, 1, true) then error("got " .. tostring(message), 2) end
    end
    function collect() collectgarbage(); collectgarbage(); collectgarbage() end)lua");
}

template <class... Cases>
int run(Cases... cases) noexcept {
  try {
    (cases(), ...);
    return 0;
  } catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

#endif  // MOONWIRE_TESTS_CHECK_HPP
