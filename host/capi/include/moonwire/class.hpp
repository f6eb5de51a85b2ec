// Binds the members of a class.

#ifndef MOONWIRE_CLASS_HPP
#define MOONWIRE_CLASS_HPP

#include "scope.hpp"

namespace moonwire {

namespace detail {

template <class T, class Member>
Member member_of(Member T::*);

template <class T, class... Args>
auto construct(Args... args) {
  if constexpr (is_relocatable<T>::value && std::is_constructible_v<T, Args...>)
    return T(std::forward<Args>(args)...);
  else if constexpr (is_relocatable<T>::value)
    return T{std::forward<Args>(args)...};
  else if constexpr (std::is_constructible_v<T, Args...>)
    return std::make_shared<T>(std::forward<Args>(args)...);
  else
    return std::shared_ptr<T>(new T{std::forward<Args>(args)...});
}

template <class T>
type_draft &add_class(schema &module, std::string_view name, mw_kind kind) {
  static_assert(!is_relocatable<T>::value || std::is_trivially_copyable_v<T>,
                "only a trivially copyable class is relocatable");
  type_draft &type = module.add_type<T>(name, kind);
  type.complete = settle_layout<T>;
  if (kind == MW_KIND_OBJECT) type.raw.release = release_share<T>;
  return type;
}

// Gives an instance of an earlier version the field's value in a new `T()`.
template <class T, auto Member>
mw_status default_field(const mw_call *, const mw_slot *, mw_slot *results) noexcept {
  return guard([&] {
    const T fresh = T();
    std::memcpy(results[0].p, std::addressof(fresh.*Member), sizeof(fresh.*Member));
  });
}

}  // namespace detail

// What `module::object`, `value`, `internal` and `state` give.
template <class T>
class class_builder : public detail::scope<class_builder<T>> {
  using scope = detail::scope<class_builder<T>>;
  using scope::add_icall;
  using scope::owner_;
  using scope::schema_;

 public:
  class_builder(std::shared_ptr<detail::schema> module, detail::type_draft &type) : scope(std::move(module), &type) {}

  // `Class(...)` and `Class.new(...)`. An aggregate takes its members.
  template <class... Args>
  class_builder &constructor(names params = {}) {
    return add_icall(MW_ROLE_CONSTRUCTOR, "new", detail::fixed_icall<void, &detail::construct<T, Args...>>(), params);
  }

  // A constructor that is a function, which returns a `T` or a smart pointer to one.
  template <class Callable>
  class_builder &factory(Callable callable, names params = {}) {
    return add_icall(MW_ROLE_CONSTRUCTOR, "new", detail::stored_icall<void>(*schema_, std::move(callable)), params);
  }

  // A member function, or a function that takes the object first. A metamethod's name, as "__add", makes an operator.
  template <auto Function>
  class_builder &method(std::string_view name, names params = {}) {
    return add_icall(role_of(name), name, detail::fixed_icall<T, Function>(), params);
  }

  template <class Callable>
  class_builder &method(std::string_view name, Callable callable, names params = {}) {
    return add_icall(role_of(name), name, detail::stored_icall<T>(*schema_, std::move(callable)), params);
  }

  template <auto Getter, auto Setter = nullptr>
  class_builder &property(std::string_view name) {
    if constexpr (!std::is_null_pointer_v<decltype(Setter)>)
      add_icall(MW_ROLE_SETTER, name, detail::fixed_icall<T, Setter>());
    return add_icall(MW_ROLE_GETTER, name, detail::fixed_icall<T, Getter>());
  }

  template <class Getter>
  class_builder &property(std::string_view name, Getter getter) {
    return add_icall(MW_ROLE_GETTER, name, detail::stored_icall<T>(*schema_, std::move(getter)));
  }

  template <class Getter, class Setter>
  class_builder &property(std::string_view name, Getter getter, Setter setter) {
    property(name, std::move(getter));
    return add_icall(MW_ROLE_SETTER, name, detail::stored_icall<T>(*schema_, std::move(setter)));
  }

  // A data member. The host reads and writes a number, a bool, an enum or a value in place.
  template <auto Member>
  class_builder &field(std::string_view name) {
    using declared = decltype(detail::member_of(Member));
    return expose_field < Member, !std::is_const_v<declared> && std::is_copy_assignable_v < declared >> (name);
  }

  template <auto Member>
  class_builder &read_only(std::string_view name) {
    return expose_field<Member, false>(name);
  }

  // A data member that Lua does not see, listed so that a swap can keep it.
  template <auto Member>
  class_builder &hidden(std::string_view name) {
    list_field<Member>(name, MW_FIELD_PRIVATE);
    return *this;
  }

  // The class inherits the members of one bound object, which is no virtual base, and can be passed for it.
  template <class Base>
  class_builder &base() {
    static_assert(std::is_convertible_v<char Base::*, char T::*>, "this is no public base, or is a virtual one");
    const size_t offset = detail::offset_in<T>([](T *whole) { return static_cast<Base *>(whole); });
    detail::identity_of<T>.base_offset = offset;
    detail::identity_of<T>.base = &detail::identity_of<Base>;
    owner_->fields.push_back({{"(base)", nullptr, offset, MW_FIELD_BASE, 0, nullptr, nullptr},
                              detail::member_type<Base>,
                              detail::size_as_base<Base>(),
                              nullptr});
    return *this;
  }

  // Vouches that the members which are not listed, and the virtual functions, are the same in all builds with this
  // text.
  class_builder &version(std::string_view text) {
    owner_->version = schema_->keep(text);
    return *this;
  }

  // The class belongs to another module, which gives it its methods. List the same fields as there.
  class_builder &from(std::string_view module) {
    if (module != schema_->name()) owner_->raw.module = schema_->keep(module);
    return *this;
  }

 private:
  static mw_role role_of(std::string_view name) {
    return name.substr(0, 2) == "__" ? MW_ROLE_OPERATOR : MW_ROLE_METHOD;
  }

  template <auto Member>
  using field_type = std::remove_cv_t<decltype(detail::member_of(Member))>;

  template <auto Member>
  detail::field_draft &list_field(std::string_view name, uint32_t flags) {
    static_assert(std::is_member_object_pointer_v<decltype(Member)>, "a field is a data member");
    // A member of a virtual base has no fixed offset, and does not convert.
    constexpr decltype(detail::member_of(Member)) T::*own = Member;
    const size_t offset = detail::offset_in<T>([&](T *whole) { return std::addressof(whole->*own); });
    mw_field raw = {schema_->keep(name), nullptr, offset, flags, 0, nullptr, nullptr};
    if constexpr (is_relocatable<T>::value && std::is_default_constructible_v<T>)
      raw.init = detail::default_field<T, Member>;
    return owner_->fields.emplace_back(
        detail::field_draft{raw, detail::member_type<field_type<Member>>, sizeof(field_type<Member>), nullptr});
  }

  template <auto Member, bool IsWritable>
  class_builder &expose_field(std::string_view name) {
    using type = field_type<Member>;
    constexpr uint32_t flags = IsWritable ? 0 : MW_FIELD_READ_ONLY;
    if constexpr (detail::codec<type>::is_scalar && !detail::has_converter<type>) {
      list_field<Member>(name, flags);
    } else {
      constexpr bool is_class = detail::codec<type>::is_class;
      const detail::identity *if_value = is_class ? &detail::identity_of<type> : nullptr;
      list_field<Member>(name, is_class ? flags : MW_FIELD_PRIVATE).needs_value = if_value;
      if constexpr (is_class && !std::is_const_v<decltype(detail::member_of(Member))> &&
                    (IsWritable || !std::is_copy_constructible_v<type>)) {
        property(name, [](T &whole) -> type & { return whole.*Member; });
      } else {
        property(name, [](const T &whole) -> const type & { return whole.*Member; });
      }
      schema_->icalls.back().unless_value = if_value;
      if constexpr (IsWritable) {
        static_assert(!detail::codec<type>::is_view, "Lua's string would not outlive the assignment; use read_only");
        const auto assign = [](T &whole, type content) { whole.*Member = std::move(content); };
        add_icall(MW_ROLE_SETTER, name, detail::stored_icall<T>(*schema_, assign));
        schema_->icalls.back().unless_value = if_value;
      }
    }
    return *this;
  }
};

}  // namespace moonwire

#endif  // MOONWIRE_CLASS_HPP
