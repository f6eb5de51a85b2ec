// How the items of a list or a map lie in memory.

#ifndef MOONWIRE_ITEMS_HPP
#define MOONWIRE_ITEMS_HPP

#include "scalars.hpp"

namespace moonwire::detail {

// Calls `use` with a zero of the C type of a number, a bool or a pointer.
template <class Use>
void with_scalar(mw_basic basic, Use use) {
  switch (basic) {
    case MW_TYPE_BOOL:
      return use(bool{});
    case MW_TYPE_I8:
      return use(int8_t{});
    case MW_TYPE_I16:
      return use(int16_t{});
    case MW_TYPE_I32:
      return use(int32_t{});
    case MW_TYPE_I64:
      return use(int64_t{});
    case MW_TYPE_U8:
      return use(uint8_t{});
    case MW_TYPE_U16:
      return use(uint16_t{});
    case MW_TYPE_U32:
      return use(uint32_t{});
    case MW_TYPE_U64:
      return use(uint64_t{});
    case MW_TYPE_F32:
      return use(float{});
    case MW_TYPE_F64:
      return use(double{});
    default:
      return use(static_cast<void *>(nullptr));
  }
}

// Numbers, bools, pointers and values are a C array, and other items are slots.
class item_layout {
 public:
  explicit item_layout(const form &item) : basic_(item.basic), is_value_(item.type && item.type->is_value()) {
    if (is_value_) stride_ = item.type->size;
    if (is_scalar()) with_scalar(basic_, [&](auto zero) { stride_ = sizeof zero; });
  }

  size_t stride() const { return stride_; }

  mw_slot load(const char *start, size_t index, context &place) const {
    const char *item = start + index * stride_;
    mw_slot slot = blank_slot();
    if (is_value_) {
      slot.p = const_cast<char *>(item);
    } else if (is_scalar()) {
      with_scalar(basic_, [&](auto scalar) {
        std::memcpy(&scalar, item, sizeof scalar);
        codec<decltype(scalar)>::template write<false>(slot, scalar, place);
      });
    } else {
      std::memcpy(&slot, item, sizeof slot);
    }
    return slot;
  }

  void store(char *start, size_t index, const mw_slot &slot, context &place) const {
    char *item = start + index * stride_;
    if (!is_scalar()) return void(std::memcpy(item, is_value_ ? slot.p : &slot, stride_));
    with_scalar(basic_, [&](auto scalar) {
      scalar = codec<decltype(scalar)>::template read<false>(slot, place);
      std::memcpy(item, &scalar, sizeof scalar);
    });
  }

 private:
  bool is_scalar() const { return basic_ >= MW_TYPE_BOOL && basic_ <= MW_TYPE_POINTER; }

  mw_basic basic_;
  bool is_value_;
  size_t stride_ = sizeof(mw_slot);
};

inline void secure_item(const form &shape, mw_slot &slot, context &place) {
  if (shape.basic >= MW_TYPE_FUNCTION || (shape.flags & MW_PARAM_HANDLE)) {
    place.release_later(slot.reference);
  } else if (shape.basic >= MW_TYPE_TEXT) {
    slot.text.ptr = slot.text.len ? place.copy(slot.text.ptr, slot.text.len) : "";
  } else if (shape.type && shape.type->is_value()) {
    slot.p = place.copy(slot.p, shape.type->size);
  }
}

// Moves a result of one of the host's functions into `place`, because reading it may call another.
inline void secure(const form &shape, mw_slot &slot, context &place) {
  if ((shape.flags & MW_PARAM_OPTIONAL) && is_absent(slot)) return;
  if (!(shape.flags & (MW_PARAM_ARRAY | MW_PARAM_MAP))) return secure_item(shape, slot, place);
  const bool is_map = shape.flags & MW_PARAM_MAP;
  const size_t count = slot.items.len * (is_map ? 2 : 1);
  char *copy = place.copy(slot.items.ptr, count * (is_map ? sizeof(mw_slot) : item_layout(shape).stride()));
  slot.items.ptr = copy;
  if (!is_map && shape.basic < MW_TYPE_TEXT && !(shape.flags & MW_PARAM_HANDLE)) return;
  for (size_t index = 0; index < count; ++index) {
    secure_item(is_map && index % 2 == 0 ? form{MW_TYPE_TEXT} : shape, reinterpret_cast<mw_slot *>(copy)[index], place);
  }
}

}  // namespace moonwire::detail

#endif  // MOONWIRE_ITEMS_HPP
