// Errors, in both directions, and the way to the host's functions.

#ifndef MOONWIRE_ERROR_HPP
#define MOONWIRE_ERROR_HPP

#include <moonwire_plugin.h>

#include <atomic>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <string>

#if defined(_MSC_VER) && !defined(__clang__)
#define MW_COLD __declspec(noinline)
#define MW_INLINE __forceinline
#else
#define MW_COLD __attribute__((noinline, cold))
#define MW_INLINE inline __attribute__((always_inline))
#endif

// GCC would otherwise have all versions of a plugin share an inline variable.
#ifdef _WIN32
#define MW_LOCAL
#else
#define MW_LOCAL __attribute__((visibility("hidden")))
#endif

namespace moonwire {

// A Lua error, or a refusal. If it leaves a bound function, the script gets the value that was raised.
class error : public std::runtime_error {
 public:
  explicit error(const std::string &message, const std::string &traceback = {}, mw_status code = MW_ERROR)
      : std::runtime_error(message), traceback_(traceback), code_(code) {}

  // The Lua stack where it was raised, or an empty string.
  const char *traceback() const noexcept { return traceback_.what(); }
  mw_status code() const noexcept { return code_; }

 private:
  // A string that is copied without throwing.
  std::runtime_error traceback_;
  mw_status code_;
};

namespace detail {

// The functions that run Lua code. An engine has libmoonwire's, which keep the traceback.
struct gateway {
  decltype(mw_host::call) call;
  decltype(mw_host::get) get;
  decltype(mw_host::set) set;
  decltype(mw_host::icall) icall;
  error (*last_error)(mw_status status);
};

MW_LOCAL inline std::atomic<const mw_host *> linked_host{nullptr};
MW_LOCAL inline std::atomic<const gateway *> linked_gateway{nullptr};

inline const mw_host &host() { return *linked_host.load(std::memory_order_acquire); }
inline const gateway &lua() { return *linked_gateway.load(std::memory_order_acquire); }

inline error host_error(mw_status status) {
  const mw_span reason = host().error();
  return error(std::string(reason.ptr, reason.len), {}, status);
}

[[noreturn]] MW_COLD inline void raise_from_host() { throw host_error(MW_ERROR); }
[[noreturn]] MW_COLD inline void raise_from_lua(mw_status status) { throw lua().last_error(status); }

MW_INLINE void check_host(mw_status status) {
  if (status != MW_OK) raise_from_host();
}

MW_INLINE void check_lua(mw_status status) {
  if (status != MW_OK) raise_from_lua(status);
}

// Hands the exception that is being handled to the host.
MW_COLD inline mw_status fail_with_exception() noexcept {
  const auto fail = [](const char *message) { return host().fail(message, std::strlen(message)); };
  try {
    throw;
  } catch (const std::exception &exception) {
    return fail(exception.what());
  } catch (const std::string &message) {
    return host().fail(message.data(), message.size());
  } catch (const char *message) {
    return fail(message ? message : "");
  } catch (...) {
    return fail("a C++ exception that is no std::exception");
  }
}

// Runs the body of a thunk.
template <class Body>
MW_INLINE mw_status guard(Body body) noexcept {
  try {
    body();
    return MW_OK;
  } catch (...) {
    return fail_with_exception();
  }
}

}  // namespace detail
}  // namespace moonwire

#endif  // MOONWIRE_ERROR_HPP
