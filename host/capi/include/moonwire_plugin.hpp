// Moonwire for plugins in C++17, which link to nothing. Build them with hidden visibility. The manual is docs/cpp.md.
//
//     MW_PLUGIN("maths", module) { module.function("twice", [](double x) { return 2 * x; }); }

#ifndef MOONWIRE_PLUGIN_HPP
#define MOONWIRE_PLUGIN_HPP

#include "moonwire/module.hpp"

namespace moonwire::detail {

template <void (*Bind)(module &)>
const mw_module *enter(const mw_host *functions, const char *name) noexcept {
  linked_host = functions;
  static const gateway plain = {functions->call, functions->get, functions->set, functions->icall, host_error};
  // A plugin that is linked into an engine leaves it the better one.
  const gateway *none = nullptr;
  linked_gateway.compare_exchange_strong(none, &plain);
  const mw_module *described = nullptr;
  guard([&] {
    // It is never destroyed, because a runtime may outlive this library's statics.
    static const auto *const kept = [&] {
      moonwire::module bound(name);
      Bind(bound);
      return std::make_unique<std::shared_ptr<const mw_module>>(std::move(bound).finish()).release();
    }();
    described = kept->get();
  });
  return described;
}

}  // namespace moonwire::detail

// Defines the plugin's entry point. The block that follows binds `variable`, a `moonwire::module`. It runs once, on any
// thread, and an exception refuses the plugin.
#define MW_PLUGIN(name, variable)                                         \
  static void moonwire_bind_plugin(::moonwire::module &);                 \
  MW_EXPORT const mw_module *moonwire_plugin_entry(const mw_host *host) { \
    return ::moonwire::detail::enter<moonwire_bind_plugin>(host, name);   \
  }                                                                       \
  static void moonwire_bind_plugin(::moonwire::module &variable) /* NOLINT(bugprone-macro-parentheses) */

#endif  // MOONWIRE_PLUGIN_HPP
