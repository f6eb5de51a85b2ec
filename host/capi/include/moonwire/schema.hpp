// Collects a module's types and icalls, and turns them into the ABI's descriptors.

#ifndef MOONWIRE_SCHEMA_HPP
#define MOONWIRE_SCHEMA_HPP

#include <deque>
#include <vector>

#include "codec.hpp"

namespace moonwire::detail {

struct field_draft {
  mw_field raw;
  // Gives the name of its type, and describes that if need be. Null for an enum's member.
  const char *(*type_name)(schema &);
  size_t size;
  // It is public only if this type, if there is one, turns out to be a value.
  const identity *needs_value;
};

struct type_draft {
  mw_type raw;
  std::vector<field_draft> fields;
  // Runs once every field is listed.
  void (*complete)(schema &, type_draft &);
  const char *version;
};

struct icall_draft {
  mw_icall raw;
  // Forms depend on how types are bound, which may come later.
  void (*describe)(std::vector<form> &params, std::vector<form> &results);
  std::vector<const char *> names;
  const type_draft *owner;
  // It is left out if this type turns out to be a value.
  const identity *unless_value;
  const identity *state;
};

class schema {
 public:
  explicit schema(std::string_view name) : name_(keep(name)) {}

  const char *name() const { return name_; }
  const char *keep(std::string_view text) { return texts_.emplace_back(text).c_str(); }

  template <class T>
  T *keep_data(T data) {
    auto kept = std::make_shared<T>(std::move(data));
    data_.push_back(kept);
    return kept.get();
  }

  type_draft *find(const void *id) {
    for (type_draft &type : types_) {
      if (type.raw.id == id) return &type;
    }
    return nullptr;
  }

  template <class T>
  type_draft &add_type(std::string_view name, mw_kind kind) {
    if (find(&identity_of<T>)) throw error(std::string(name_) + ": " + std::string(spelling<T>()) + " is bound twice");
    type_draft &type = types_.emplace_back();
    type.raw.name = keep(name);
    type.raw.id = &identity_of<T>;
    type.raw.kind = kind;
    type.raw.size = identity_of<T>.size;
    type.raw.align = alignof(T);
    if (kind != MW_KIND_OPAQUE) identity_of<T>.kind = kind;
    return type;
  }

  // What the other descriptors call it.
  const char *name_of(const type_draft &type) {
    return type.raw.module ? keep(std::string(type.raw.module) + "." + type.raw.name) : type.raw.name;
  }

  static const char *basic_name(mw_basic basic) {
    static constexpr const char *names[] = {"bool", "i8",    "i16",      "i32",   "i64", "u8",
                                            "u16",  "u32",   "u64",      "f32",   "f64", "pointer",
                                            "text", "bytes", "function", "table", "any"};
    return names[basic - MW_TYPE_BOOL];
  }

  // It points into this schema, which must not change afterwards.
  const mw_module &finish(const char *state_type, mw_thunk state_init) {
    // Describing an icall or a field may add more of either, so these loops cannot use iterators.
    for (size_t index = 0; index < icalls.size(); ++index) finish_icall(icalls[index]);
    for (size_t index = 0; index < types_.size(); ++index) finish_type(types_[index]);
    module_ = {
        MW_ABI,     name_,  raw_types_.data(), raw_types_.size(), raw_icalls_.data(), raw_icalls_.size(), state_type,
        state_init, nullptr};
    return module_;
  }

  std::deque<icall_draft> icalls;

 private:
  void finish_type(type_draft &type) {
    if (type.complete) type.complete(*this, type);
    std::vector<mw_field> &fields = *keep_data(std::vector<mw_field>());
    for (const field_draft &field : type.fields) {
      mw_field &raw = fields.emplace_back(field.raw);
      if (field.type_name) raw.type_name = field.type_name(*this);
      if (field.needs_value && !field.needs_value->is_value()) raw.flags = MW_FIELD_PRIVATE;
    }
    type.raw.fields = fields.data();
    type.raw.field_count = fields.size();
    raw_types_.push_back(type.raw);
  }

  void finish_icall(const icall_draft &icall) {
    if ((icall.unless_value && icall.unless_value->is_value()) || (icall.owner && icall.owner->raw.module)) return;
    std::vector<form> params, results;
    if (icall.describe) icall.describe(params, results);
    mw_icall raw = icall.raw;
    raw.owner = icall.owner ? icall.owner->raw.name : nullptr;
    raw.params = finish_params(icall, params, icall.names);
    raw.param_count = params.size();
    raw.results = finish_params(icall, results, {});
    raw.result_count = results.size();
    raw_icalls_.push_back(raw);
  }

  const mw_param *finish_params(const icall_draft &icall, const std::vector<form> &forms,
                                const std::vector<const char *> &names) {
    std::vector<mw_param> &params = *keep_data(std::vector<mw_param>());
    for (const form &shape : forms) {
      if (shape.bind && !find(shape.type)) shape.bind(*this);
      const type_draft *type = shape.type ? find(shape.type) : nullptr;
      if (shape.type && !type) {
        throw error(std::string(name_) + ": `" + icall.raw.name + "` uses " + std::string(shape.type->name) +
                    ", which this module does not bind and which has no moonwire::converter");
      }
      const char *name = params.size() < names.size() ? names[params.size()] : nullptr;
      params.push_back({name, type ? name_of(*type) : basic_name(shape.basic), shape.flags});
    }
    return params.data();
  }

  std::deque<std::string> texts_;
  const char *name_;
  std::vector<std::shared_ptr<void>> data_;
  std::deque<type_draft> types_;
  std::vector<mw_type> raw_types_;
  std::vector<mw_icall> raw_icalls_;
  mw_module module_{};
};

}  // namespace moonwire::detail

#endif  // MOONWIRE_SCHEMA_HPP
