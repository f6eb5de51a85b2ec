// A module's state: what it keeps for each runtime, across swaps.

#ifndef MOONWIRE_STATE_HPP
#define MOONWIRE_STATE_HPP

#include "layout.hpp"

namespace moonwire {

// As a parameter it is supplied by the host. With a const `T` the function only reads the state.
template <class T>
class state {
 public:
  explicit state(T &data) noexcept : data_(&data) {}

  T &operator*() const noexcept { return *data_; }
  T *operator->() const noexcept { return data_; }

 private:
  T *data_;
};

namespace detail {

struct no_state {};

// What the host keeps, and may move. `T` is in it if it can be migrated, and otherwise behind a pointer.
template <class T>
struct state_block {
  static constexpr bool is_boxed = !is_relocatable<T>::value;
  using stored = std::conditional_t<is_boxed, T *, T>;

  std::shared_ptr<ledger> *shares;
  stored data;

  static T &of(const mw_call *call) {
    stored &kept = static_cast<state_block *>(call->state)->data;
    if constexpr (is_boxed)
      return *kept;
    else
      return kept;
  }

  static mw_status make_data(const mw_call *, const mw_slot *, mw_slot *results) noexcept {
    return guard([&] {
      if constexpr (is_boxed)
        new (results[0].p) stored(std::make_unique<T>().release());
      else
        new (results[0].p) stored();
    });
  }

  static mw_status make(const mw_call *call, const mw_slot *args, mw_slot *results) noexcept {
    auto *block = static_cast<state_block *>(results[0].p);
    mw_slot place;
    place.p = &block->data;
    if (make_data(call, args, &place) != MW_OK) return MW_ERROR;
    return guard([&] {
      auto known = ledgers::all().find(call->runtime);
      if (!known) known = std::make_shared<ledger>();
      block->shares = std::make_unique<std::shared_ptr<ledger>>(std::move(known)).release();
      ledgers::all().adopt(call->runtime, *block->shares);
    });
  }

  static mw_status drop(const mw_call *, const mw_slot *args, mw_slot *) noexcept {
    return guard([&] {
      auto *block = static_cast<state_block *>(args[0].p);
      if constexpr (is_boxed) delete block->data;
      delete block->shares;
    });
  }

  static const char *describe(schema &module) {
    type_draft &type = module.add_type<state_block>("the state", MW_KIND_INTERNAL);
    type.raw.drop = drop;
    type.fields.push_back({{"shares", nullptr, 0, MW_FIELD_PRIVATE, 0, nullptr, nullptr}, shares_type, 0, nullptr});
    if constexpr (!std::is_same_v<T, no_state>) {
      const size_t offset = offset_in<state_block>([](state_block *block) { return std::addressof(block->data); });
      type.fields.push_back(
          {{"data", nullptr, offset, MW_FIELD_PRIVATE, 0, make_data, nullptr}, member_type<stored>, 0, nullptr});
    } else {
      type.raw.size = sizeof(void *);
    }
    return type.raw.name;
  }

  static const char *shares_type(schema &module) {
    type_draft &type = module.add_type<std::shared_ptr<ledger> *>("the C++ library", MW_KIND_OPAQUE);
    type.raw.layout = module.keep(library_layout());
    return type.raw.name;
  }
};

// The "after_reload" of every module. Its data is the user's own hook, or null.
inline mw_status take_over_state(const mw_call *call, const mw_slot *args, mw_slot *results) noexcept {
  const mw_status status =
      guard([&] { ledgers::all().adopt(call->runtime, **static_cast<std::shared_ptr<ledger> **>(call->state)); });
  const auto *hook = static_cast<const mw_icall *>(call->data);
  if (status != MW_OK || !hook) return status;
  const mw_call passed = {call->host, call->state, hook->data, call->runtime};
  return hook->thunk(&passed, args, results);
}

}  // namespace detail
}  // namespace moonwire

#endif  // MOONWIRE_STATE_HPP
