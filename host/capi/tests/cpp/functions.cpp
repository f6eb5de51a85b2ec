// Bound functions, and the types that they pass.

#include <numeric>

#include "check.hpp"

namespace {

struct Path {
  std::string text;
};

struct Spawn {
  std::string kind;
  int count;
};

enum class Layer : uint8_t { ground = 1, water = 4 };

}  // namespace

template <>
struct moonwire::converter<Path> {
  using lua_type = std::string;
  static Path from_lua(std::string text) { return {std::move(text)}; }
  static std::string to_lua(const Path &path) { return "/a/folder/with/a/long/name/" + path.text; }
};

template <>
struct moonwire::converter<Spawn> {
  using lua_type = table;
  static Spawn from_lua(const table &from) { return {from.get<std::string>("kind"), from.get_or("count", 1)}; }
  static table to_lua(const Spawn &spawn, caller lua) {
    table made = lua.make_table();
    made.set("kind", spawn.kind);
    made.set("count", spawn.count);
    return made;
  }
};

namespace {

int add(int a, int b) noexcept { return a + b; }
int twice(int x) { return 2 * x; }
std::string twice(const std::string &text) { return text + text; }

template <class T>
T echo(T given) {
  return given;
}

void scalars_and_strings() {
  mw::runtime lua;
  mw::module m("m");
  auto counter = std::make_unique<int>(0);
  int calls = 0, level = 3;
  m.function<&add>("add", {"a", "b"}).function("add_by_pointer", add).constant("NAME", std::string("moon"));
  m.function<mw::overload<int(int)>(&twice)>("twice").function("twice",
                                                               mw::overload<std::string(const std::string &)>(&twice));
  m.function("count", [&calls] { return ++calls; }).function("next", [own = std::move(counter)]() mutable {
    return ++*own;
  });
  m.static_property(
      "level", [&] { return level; }, [&](int to) { level = to; });
  m.function<&echo<uint64_t>>("u64")
      .function<&echo<int8_t>>("i8")
      .function<&echo<bool>>("bool")
      .function<&echo<mw::bytes>>("bytes");
  m.function<&echo<const char *>>("c_string").function<&echo<std::optional<std::string>>>("maybe");
  m.function("tail", [](const std::string &text) { return std::string_view(text).substr(1); });
  m.function("split",
             [](double x) { return std::tuple(static_cast<int>(x), x - static_cast<int>(x), std::string(40, 'x')); });
  m.function<&echo<Layer>>("layer").enumeration<Layer>("Layer", {{"Ground", Layer::ground}, {"Water", Layer::water}});
  expose(lua, m);
  lua.eval(R"lua(
    assert(m.add(1, 2) == 3 and m.add_by_pointer(3, 4) == 7 and m.NAME == "moon")
    fails("argument 2 (b)", m.add, 1, "2")
    assert(m.twice(4) == 8 and m.twice("ab") == "abab")
    assert(m.count() == 1 and m.count() == 2 and m.next() == 1 and m.next() == 2)
    m.level = m.level + 1
    assert(m.u64(-1) == -1 and m.i8(-128) == -128 and m.bool(true) and m.bytes("\255\0") == "\255\0")
    fails("argument 1", m.i8, 128)
    assert(m.c_string("c") == "c" and m.maybe() == nil and m.maybe("") == "")
    assert(m.tail(("y"):rep(60)) == ("y"):rep(59))
    local whole, part, text = m.split(2.5)
    assert(whole == 2 and part == 0.5 and #text == 40)
    assert(m.layer(m.Layer.Water) == 4)
    fails("argument 1", m.layer, 2))lua");
  CHECK(calls == 2 && level == 4);
}

void containers_and_converters() {
  using Grid = std::vector<std::vector<std::string>>;
  mw::runtime lua;
  mw::module m("m");
  m.function<&echo<std::vector<float>>>("floats").function<&echo<std::vector<bool>>>("bools").function<&echo<Grid>>(
      "grid");
  m.function<&echo<std::array<int, 2>>>("two").function<&echo<std::map<std::string, std::vector<int>>>>("groups");
  m.function<&echo<std::unordered_map<int, std::string>>>("by_id").function<&echo<std::vector<Path>>>("paths");
  m.function<&echo<std::vector<Spawn>>>("spawns").function<&echo<std::optional<Spawn>>>("spawn");
  m.function("sum",
             [](int first, const mw::variadic<int> &rest) { return std::accumulate(rest.begin(), rest.end(), first); });
  expose(lua, m);
  lua.eval(R"lua(
    assert(m.floats({ 1.5, 2 })[1] == 1.5 and #m.floats({}) == 0 and #m.floats(moonwire.buffer("f32", 3)) == 3)
    local bools = m.bools({ false, true })
    assert(bools[1] == false and bools[2] == true)
    assert(m.grid({ {}, { "a", "b" } })[2][2] == "b" and m.two({ 5, 6 })[2] == 6)
    fails("2 items", m.two, { 1 })
    fails("item 1", m.grid, { { 1 } })
    assert(next(m.groups({})) == nil)
    assert(m.groups({ odd = { 1, 3 } }).odd[2] == 3 and m.by_id({ [70] = "x" })[70] == "x")
    assert(m.paths({ "a", "b" })[2] == "/a/folder/with/a/long/name/b")
    local spawns = m.spawns({ { kind = "orc" }, { kind = "elf", count = 3 } })
    assert(spawns[1].count == 1 and spawns[2].kind == "elf" and m.spawn() == nil and m.spawn(spawns[2]).count == 3)
    assert(m.sum(1) == 1 and m.sum(1, 2, 3) == 6))lua");
  // Each converter calls the host, while the later results still wait to be read.
  const auto [spawns, text, grid] = lua.eval<std::tuple<std::map<std::string, Spawn>, std::string, Grid>>(
      "return { a = { kind = 'one' }, b = { kind = 'two' } }, 'after', { { 'x' }, { 'y' } }");
  CHECK(spawns.at("a").kind == "one" && spawns.at("b").kind == "two" && text == "after" && grid == Grid{{"x"}, {"y"}});
}

void callbacks() {
  mw::runtime lua;
  mw::module m("m");
  std::function<int(int)> kept;
  mw::function held;
  m.function("keep", [&](std::function<int(int)> code, mw::function other) {
    kept = std::move(code), held = std::move(other);
  });
  m.function("adder", [](int step) { return std::function<int(int)>([step](int x) { return x + step; }); });
  m.function("pair", [](mw::caller from, int x) { return from.make(std::vector{x, x}); }).callable<std::string()>();
  expose(lua, m);
  lua.eval(
      "m.keep(function(x) return x * 3 end, function(f) return f() end); collect(); assert(m.adder(2)(5) == 7 and "
      "m.pair(4)[2] == 4)");
  CHECK(kept(5) == 15 && held.call<std::string>(std::function<std::string()>([] { return "called"; })) == "called");
  lua.restart();
  lua.pump();
  THROWS("restart", kept(1));
}

void errors() {
  mw::runtime lua;
  mw::module m("m");
  auto witness = std::make_shared<int>();
  m.function("standard", [] { throw std::out_of_range("too far"); }).function("odd", [] { throw 7; });
  m.function("through", [&](const mw::function &code) { [copy = witness, &code] { code(); }(); });
  expose(lua, m);
  lua.eval(R"lua(
    fails("too far", m.standard)
    fails("no std::exception", m.odd)
    local problem = {}
    assert(select(2, pcall(m.through, function() m.through(function() error(problem) end) end)) == problem)
    function deep() error("deep down") end)lua");
  CHECK(witness.use_count() == 1);
  CHECK(contains(THROWS("deep down", lua.eval("deep()")).traceback(), "deep"));
  CHECK(contains(THROWS("deep down", lua.globals().get<mw::function>("deep")()).traceback(), "eval"));
  THROWS("must be", lua.eval<int>("return 'text'"));

  mw::module unbound("unbound");
  unbound.function("f", [](Layer) {});
  THROWS("Layer, which this module does not bind", lua.add(std::move(unbound)));
}

}  // namespace

int main() { return run(scalars_and_strings, containers_and_converters, callbacks, errors); }
