// The codecs of lists and maps, which cross as copies.

#ifndef MOONWIRE_CONTAINERS_HPP
#define MOONWIRE_CONTAINERS_HPP

#include <map>
#include <unordered_map>
#include <vector>

#include "caller.hpp"

namespace moonwire {

// As the last parameter, it takes all the arguments that are left.
template <class T>
struct variadic : std::vector<T> {
  using std::vector<T>::vector;
};

namespace detail {

// The ABI has no list of lists or of optionals, so each such item crosses as a Lua value of its own.
template <class T>
struct nested_codec : basic_codec<MW_TYPE_ANY> {
  template <bool>
  static T read(const mw_slot &slot, context &place) {
    return read_reference<T>(slot.reference, place.runtime());
  }

  template <bool, class Given>
  static void write(mw_slot &slot, Given &&content, context &place) {
    context inner(place.runtime());
    slot.reference = place.hand_over(make_reference(place.runtime(), argument(std::forward<Given>(content), inner)));
  }
};

template <class T, uint32_t Flags>
struct items_codec : codec_defaults {
  using item = std::conditional_t<codec<T>::is_item, codec<T>, nested_codec<T>>;
  static constexpr bool is_view = codec<T>::is_view;
  static constexpr bool is_item = false;

  static form many(form one) {
    one.flags &= MW_PARAM_HANDLE | MW_PARAM_EXTERNAL;
    return one.with(Flags);
  }
  template <bool>
  static form taken() {
    return many(item::template taken<false>());
  }
  static form given() { return many(item::given()); }

  // An item of a container that is itself an rvalue is moved.
  template <class Container, class Item>
  static mw_slot write_item(Item &&content, context &place) {
    using passed = std::conditional_t<std::is_lvalue_reference_v<Container>, Item &, std::remove_reference_t<Item> &&>;
    mw_slot slot = blank_slot();
    item::template write<false>(slot, static_cast<passed>(content), place);
    if (!is_absent(slot)) return slot;
    if (!(given().flags & MW_PARAM_EXTERNAL)) throw error("a null pointer in a container has no value to copy");
    return blank_slot();
  }
};

template <class List, uint32_t Flags>
struct list_codec : items_codec<typename List::value_type, Flags> {
  using T = typename List::value_type;
  using base = items_codec<T, Flags>;
  static constexpr bool is_numbers = std::is_arithmetic_v<T> && !std::is_same_v<T, bool>;

  template <bool>
  static List read(const mw_slot &slot, context &place) {
    List list{};
    const item_layout layout(base::template taken<false>());
    if constexpr (Flags < MW_PARAM_LENGTH) list.reserve(slot.items.len);
    for (size_t index = 0; index < slot.items.len; ++index) {
      T item = [&]() -> T {
        if constexpr (is_numbers)
          return reinterpret_cast<const T *>(slot.items.ptr)[index];
        else
          return base::item::template read<false>(layout.load(slot.items.ptr, index, place), place);
      }();
      if constexpr (Flags < MW_PARAM_LENGTH)
        list.push_back(std::move(item));
      else
        list[index] = std::move(item);
    }
    return list;
  }

  template <bool, class Given>
  static void write(mw_slot &slot, Given &&list, context &place) {
    if constexpr (is_numbers) {
      const char *start = reinterpret_cast<const char *>(list.data());
      slot.items = {place.is_fleeting ? place.copy(start, list.size() * sizeof(T)) : start, list.size()};
    } else {
      const item_layout layout(base::given());
      char *start = list.empty() ? nullptr : place.allocate(list.size() * layout.stride());
      for (size_t index = 0; index < list.size(); ++index) {
        layout.store(start, index, base::template write_item<Given>(list[index], place), place);
      }
      slot.items = {start, list.size()};
    }
  }
};

template <class T, class Allocator>
struct codec<std::vector<T, Allocator>> : list_codec<std::vector<T, Allocator>, MW_PARAM_ARRAY> {};
template <class T>
struct codec<variadic<T>> : list_codec<variadic<T>, MW_PARAM_VARIADIC> {};
template <class T, size_t Size>
struct codec<std::array<T, Size>> : list_codec<std::array<T, Size>, MW_PARAM_ARRAY | Size * MW_PARAM_LENGTH> {
  static_assert(Size > 0 && Size < 65536, "an array that crosses has 1 to 65,535 items");
};

template <class Map>
struct text_map_codec : items_codec<typename Map::mapped_type, MW_PARAM_MAP> {
  using base = items_codec<typename Map::mapped_type, MW_PARAM_MAP>;

  template <bool>
  static Map read(const mw_slot &slot, context &place) {
    Map map;
    const auto *entry = reinterpret_cast<const mw_slot *>(slot.items.ptr);
    for (size_t left = slot.items.len; left > 0; --left, entry += 2) {
      map.emplace(codec<std::string>::read<false>(entry[0], place), base::item::template read<false>(entry[1], place));
    }
    return map;
  }

  template <bool, class Given>
  static void write(mw_slot &slot, Given &&map, context &place) {
    char *start = place.allocate(2 * map.size() * sizeof(mw_slot));
    auto *next = reinterpret_cast<mw_slot *>(start);
    for (auto &entry : map) {
      codec<std::string>::write<false>(*next++, entry.first, place);
      *next++ = base::template write_item<Given>(entry.second, place);
    }
    slot.items = {start, map.size()};
  }
};

// The ABI's maps have strings as keys, so any other goes entry by entry.
template <class Map>
struct table_map_codec : basic_codec<MW_TYPE_TABLE> {
  template <bool>
  static Map read(const mw_slot &slot, context &place) {
    Map map;
    codec<table>::read<true>(slot, place)
        .for_each<typename Map::key_type, typename Map::mapped_type>(
            [&](auto key, auto content) { map.emplace(std::move(key), std::move(content)); });
    return map;
  }

  template <bool>
  static void write(mw_slot &slot, const Map &map, context &place) {
    const table made = caller(place.runtime()).make_table();
    for (const auto &entry : map) made.set(entry.first, entry.second);
    slot.reference = place.hand_over(host().retain(made.handle()));
  }
};

template <class Map>
using map_codec =
    std::conditional_t<std::is_same_v<typename Map::key_type, std::string>, text_map_codec<Map>, table_map_codec<Map>>;

template <class... Parts>
struct codec<std::map<Parts...>> : map_codec<std::map<Parts...>> {};
template <class... Parts>
struct codec<std::unordered_map<Parts...>> : map_codec<std::unordered_map<Parts...>> {};

}  // namespace detail
}  // namespace moonwire

#endif  // MOONWIRE_CONTAINERS_HPP
