// Lua's shares of the objects that are in C++'s memory.

#ifndef MOONWIRE_SHARES_HPP
#define MOONWIRE_SHARES_HPP

#include <map>
#include <tuple>
#include <vector>

#include "codec.hpp"

namespace moonwire::detail {

// The host releases a share by address alone, and perhaps through a later version of the plugin. So each runtime has a
// ledger of what those addresses own, which goes from version to version in the module's state.
class ledger {
 public:
  // An object is known by its first ancestor, as it is to the host. Its first member has the same address.
  struct key {
    uintptr_t address;
    std::string_view root;

    key(const void *object, const identity *type) : address(reinterpret_cast<uintptr_t>(object)) {
      for (; type && type->base; type = type->base) address += type->base_offset;
      if (type) root = type->name;
    }
    bool operator==(const key &other) const { return address == other.address && root == other.root; }
    bool operator<(const key &other) const { return std::tie(address, root) < std::tie(other.address, other.root); }
  };

  // Null if Lua does not have the object, or has it in its own memory. The owner is empty if the engine owns it.
  const std::shared_ptr<void> *owner(const key &object) const {
    const auto found = entries_.find(object);
    return found == entries_.end() ? nullptr : &found->second.owner;
  }

  void add(void *object, const identity &type, std::shared_ptr<void> owner) {
    entry &found = entries_.try_emplace({object, &type}, entry{object, &type, 0, nullptr}).first->second;
    ++found.count;
    if (!found.owner) found.owner = std::move(owner);
  }

  // A destructor runs once its entry is out, because it may come back here.
  void release(const key &object) {
    const auto found = entries_.find(object);
    if (found != entries_.end() && --found->second.count == 0) (void)entries_.extract(found);
  }

  // Has the host forget each object that lies within the memory of this one.
  void forget_within(mw_runtime runtime, const void *whole, size_t size) {
    const key start(whole, nullptr);
    std::vector<decltype(entries_)::node_type> ended;
    for (auto next = entries_.lower_bound(start);
         next != entries_.end() && next->first.address - start.address < size;) {
      const auto part = next++;
      const uintptr_t offset = reinterpret_cast<uintptr_t>(part->second.object) - start.address;
      const bool is_within = offset < size && offset + part->second.type->size <= size;
      if (!is_within) continue;
      check_host(host().forget(runtime, part->second.type, part->second.object));
      ended.push_back(entries_.extract(part));
    }
  }

  void erase(const key &object) { (void)entries_.extract(object); }

 private:
  struct entry {
    void *object;
    const identity *type;
    size_t count;
    std::shared_ptr<void> owner;
  };

  std::map<key, entry> entries_;
};

// The ledger of each runtime that this library serves.
class ledgers {
 public:
  // It is never destroyed, because a runtime may be a static too.
  MW_LOCAL static ledgers &all() {
    static ledgers *const instance = new ledgers;
    return *instance;
  }

  std::shared_ptr<ledger> find(mw_runtime runtime) {
    const turn mine(is_busy_);
    const auto found = known_.find(runtime);
    return found == known_.end() ? nullptr : found->second.lock();
  }

  void adopt(mw_runtime runtime, const std::shared_ptr<ledger> &shares) {
    const turn mine(is_busy_);
    for (auto it = known_.begin(); it != known_.end();) it = it->second.expired() ? known_.erase(it) : std::next(it);
    known_[runtime] = shares;
  }

 private:
  // MinGW's default build has no `std::mutex`, and a turn is only a look-up.
  struct turn {
    std::atomic<bool> &is_busy;

    explicit turn(std::atomic<bool> &flag) : is_busy(flag) {
      while (is_busy.exchange(true, std::memory_order_acquire)) {
      }
    }
    ~turn() { is_busy.store(false, std::memory_order_release); }
  };

  std::atomic<bool> is_busy_{false};
  std::map<mw_runtime, std::weak_ptr<ledger>> known_;
};

inline std::shared_ptr<ledger> ledger_for(const identity &type, mw_runtime runtime) {
  auto shares = ledgers::all().find(runtime);
  if (!shares || type.kind != MW_KIND_OBJECT || !type.is_own) {
    throw error(std::string(type.name) + " is not bound as an object by this library, so it cannot be shared with Lua");
  }
  return shares;
}

inline void *share(void *object, const identity &type, std::shared_ptr<void> owner, context &place) {
  if (object) ledger_for(type, place.runtime())->add(object, type, std::move(owner));
  return object;
}

// For a pointer or a reference. One into an argument keeps that argument alive.
inline void *lend(void *object, const identity &type, context &place) {
  const ledger::key key(object, &type);
  for (const lent_object *whole = place.lent; object && whole != place.lent + place.lent_count; ++whole) {
    const uintptr_t offset = reinterpret_cast<uintptr_t>(object) - reinterpret_cast<uintptr_t>(whole->start);
    if (!whole->start || offset >= whole->type->size) continue;
    const ledger::key whole_key(whole->start, whole->type);
    const auto shares = ledger_for(type, place.runtime());
    if (const auto *owner = shares->owner(whole_key)) return share(object, type, *owner, place);
    // The host gives the argument itself, and takes no share.
    if (key == whole_key) return object;
    throw error("this " + std::string(type.name) + " is part of a " + std::string(whole->type->name) +
                ", which Lua may move; bind the part as a value, or make moonwire::is_relocatable false for the whole");
  }
  return share(object, type, nullptr, place);
}

template <class T>
mw_status release_share(const mw_call *call, const mw_slot *args, mw_slot *) noexcept {
  return guard([&] {
    if (const auto shares = ledgers::all().find(call->runtime)) shares->release({args[0].p, &identity_of<T>});
  });
}

}  // namespace moonwire::detail

#endif  // MOONWIRE_SHARES_HPP
