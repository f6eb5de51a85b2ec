// A runtime that an engine owns.

#ifndef MOONWIRE_RUNTIME_HPP
#define MOONWIRE_RUNTIME_HPP

#include <chrono>

#include "module.hpp"
#include "site.hpp"

namespace moonwire {

// See `mw_config`.
struct config {
  std::vector<std::string> script_roots;
  std::vector<std::string> plugin_folders;
  // Gives a module's text, or nothing if it has no such module, or throws if it cannot read it.
  std::function<std::optional<std::string>(const char *module)> loader;
  // An exception is logged.
  std::function<void(mw_event event, const char *text)> on_event;
  size_t memory_limit = 0;
  uint32_t collect_microseconds = 0;
  uint32_t poll_milliseconds = 0;
  bool watch = false;
  bool without_reload = false;
};

namespace detail {

inline void link_library() {
  static constexpr gateway library = {
      [](mw_ref code, const mw_value *args, size_t count, mw_value *results, size_t wanted) {
        return mw_ref_call(code, args, count, results, wanted);
      },
      [](mw_ref from, const mw_value *key, mw_value *result) { return mw_ref_get(from, key, result); },
      [](mw_ref to, const mw_value *key, const mw_value *content) { return mw_ref_set(to, key, content); },
      // These spans end in NUL.
      [](mw_runtime runtime, mw_span module, mw_span name, const mw_value *args, size_t count, mw_value *results,
         size_t wanted) { return mw_invoke(runtime, module.ptr, name.ptr, args, count, results, wanted); },
      library_error};
  linked_host = mw_get_host();
  linked_gateway = &library;
}

// What the C library points to while a runtime lives.
struct runtime_data {
  config settings;
  std::optional<std::string> source;
  std::vector<std::shared_ptr<const mw_module>> modules;

  static mw_status load(void *user, const char *module, mw_span *text) noexcept {
    auto &self = *static_cast<runtime_data *>(user);
    const mw_status status = guard([&] { self.source = self.settings.loader(module); });
    if (status != MW_OK)
      log_failure("the loader");
    else if (self.source)
      *text = {self.source->data(), self.source->size()};
    return status;
  }

  static void tell(void *user, mw_event event, const char *text) noexcept {
    if (guard([&] { static_cast<runtime_data *>(user)->settings.on_event(event, text); }) != MW_OK)
      log_failure("on_event");
  }

  static void log_failure(const char *callback) noexcept {
    guard([&] { log(MW_LOG_ERROR, std::string(callback) + " failed: " + host_error(MW_ERROR).what()); });
  }
};

inline std::vector<const char *> c_strings(const std::vector<std::string> &strings) {
  std::vector<const char *> starts(strings.size());
  std::transform(strings.begin(), strings.end(), starts.begin(), [](const std::string &text) { return text.c_str(); });
  return starts;
}

}  // namespace detail

// It belongs to the thread that made it. Whatever fails throws a `moonwire::error`.
class runtime : public caller {
 public:
  explicit runtime(config settings = {}) : caller(0), data_(new detail::runtime_data{std::move(settings), {}, {}}) {
    detail::link_library();
    const config &kept = data_->settings;
    const auto roots = detail::c_strings(kept.script_roots), folders = detail::c_strings(kept.plugin_folders);
    mw_config raw{};
    raw.size = sizeof raw;
    raw.script_roots = roots.data();
    raw.script_root_count = roots.size();
    raw.plugin_folders = folders.data();
    raw.plugin_folder_count = folders.size();
    if (kept.loader) raw.loader = detail::runtime_data::load;
    if (kept.on_event) raw.on_event = detail::runtime_data::tell;
    raw.user = data_.get();
    raw.memory_limit = kept.memory_limit;
    raw.collect_microseconds = kept.collect_microseconds;
    raw.poll_milliseconds = kept.poll_milliseconds;
    raw.watch = kept.watch;
    raw.without_reload = kept.without_reload;
    detail::check(mw_create(&raw, &runtime_));
  }

  runtime(runtime &&other) noexcept : caller(std::exchange(other.runtime_, 0)), data_(std::move(other.data_)) {}

  runtime &operator=(runtime other) noexcept {
    std::swap(runtime_, other.runtime_);
    std::swap(data_, other.data_);
    return *this;
  }

  ~runtime() {
    if (!runtime_ || mw_destroy(runtime_) == MW_OK) return;
    // On another thread, or under its own call, the runtime lives on and needs its data.
    log(MW_LOG_ERROR, mw_error_message());
    [[maybe_unused]] const auto *leaked = data_.release();
  }

  // Adds a module, or swaps it for the one with its name. Its lambdas live as long as the runtime.
  void add(module &&bound) {
    detail::check(mw_register(runtime_, data_->modules.emplace_back(std::move(bound).finish()).get()));
  }

  // The same for a plugin that is linked into the engine.
  void add(mw_entry entry) { detail::check(mw_register_plugin(runtime_, entry)); }

  // Runs a file as a module, now and at each restart.
  void run_file(const std::string &path) { detail::check(mw_run_file(runtime_, path.c_str())); }

  template <class R = void>
  R eval(std::string_view code, const char *name = nullptr) {
    return detail::ask<R>(runtime_, [&](mw_value *results, size_t count) {
      detail::check(mw_eval(runtime_, code.data(), code.size(), name, results, count));
    });
  }

  table globals() {
    mw_ref reference = nullptr;
    detail::check(mw_ref_globals(runtime_, &reference));
    return {runtime_, reference};
  }

  template <class Signature = void>
  moonwire::site<Signature> site(const char *module, const char *function) {
    return {*this, module, function};
  }

  // Applies reloads, swaps and posted work. Call it once a frame.
  void pump() { detail::check(mw_pump(runtime_)); }

  // Sleeps until `pump` has something to do, and says whether it has.
  bool wait(std::chrono::milliseconds limit) {
    bool has_work = false;
    detail::check(
        mw_wait(runtime_, static_cast<uint32_t>(std::clamp<int64_t>(limit.count(), 0, UINT32_MAX)), &has_work));
    return has_work;
  }

  void reload(const char *module) { detail::check(mw_reload(runtime_, module)); }
  void restart() { detail::check(mw_restart(runtime_)); }

  // What a script has passed to `moonwire.quit`.
  std::optional<int> exit_code() const {
    int32_t code = 0;
    detail::check(mw_exit_code(runtime_, &code));
    return code < 0 ? std::nullopt : std::optional<int>(code);
  }

  size_t memory() const {
    size_t size = 0;
    detail::check(mw_memory(runtime_, &size));
    return size;
  }

 private:
  std::unique_ptr<detail::runtime_data> data_;
};

}  // namespace moonwire

#endif  // MOONWIRE_RUNTIME_HPP
