// Bound classes, and who owns their instances.

#include "check.hpp"

namespace {

struct Vec {
  float x, y;
};

struct Body {
  Vec at{};
  int hits = 0;

  Body &hit() { return ++hits, *this; }
};

// It points into itself, so a move of its bytes would show.
struct Named {
  static inline int live = 0;
  std::string name;
  const Named *self = this;
  int level = 1;

  explicit Named(std::string given = "nobody") : name(std::move(given)) { ++live; }
  Named(const Named &other) : Named(other.name) {}
  Named &operator=(const Named &) = delete;
  virtual ~Named() { --live; }
  virtual std::string greet() const { return self == this ? "I am " + name : "moved"; }
  int rank() const { return level * 10; }
  void set_rank(int rank) { level = rank / 10; }
};

struct Padding {
  virtual ~Padding() = default;
  double unused[3] = {};
};

struct Hero : Padding, Named {
  Body body;
  std::vector<std::string> items;

  std::string greet() const override { return "hail " + name; }
};

void bind(mw::module &m) {
  m.object<Body>("Body").constructor<>().field<&Body::at>("at").read_only<&Body::hits>("hits").method<&Body::hit>(
      "hit");
  m.value<Vec>("Vec")
      .constructor<float, float>()
      .field<&Vec::x>("x")
      .field<&Vec::y>("y")
      .method("__add",
              [](Vec a, const Vec &b) {
                return Vec{a.x + b.x, a.y + b.y};
              })
      .method("flip", [](Vec &v) { std::swap(v.x, v.y); })
      .constant("ONE", Vec{1, 1});
  m.object<Named>("Named")
      .constructor<>()
      .constructor<std::string>({"name"})
      .field<&Named::name>("name")
      .field<&Named::level>("level")
      .method<&Named::greet>("greet")
      .property<&Named::rank, &Named::set_rank>("rank")
      .function("live", [] { return Named::live; });
  m.object<Hero>("Hero")
      .base<Named>()
      .factory([] { return std::make_unique<Hero>(); })
      .field<&Hero::body>("body")
      .field<&Hero::items>("items")
      .method<&Hero::rank>("own_rank");
}

void members() {
  mw::runtime lua;
  mw::module m("m");
  bind(m);
  m.function("greet", [](const Named *who) { return who ? who->greet() : "no one"; });
  m.function("reverse", [](std::vector<Vec> path) { return std::reverse(path.begin(), path.end()), path; });
  m.function("clones", [](const std::vector<Named *> &all) { return std::vector<Named>{*all[0], *all[1]}; });
  m.function("bodies", [] { return std::vector<Body>(2, Body{{1, 2}, 3}); });
  m.function("nearest", [](bool has) { return has ? std::optional(Vec{7, 8}) : std::nullopt; });
  expose(lua, m);
  lua.eval(R"lua(
    local v = m.Vec(1, 2) + m.Vec.ONE
    v:flip()
    assert(v.x == 3 and v.y == 2 and m.reverse({ v, { x = 5, y = 6 } })[1].y == 6)
    assert(m.nearest(true).y == 8 and m.nearest(false) == nil and m.bodies()[2].hits == 3)
    local body = m.Body()
    body.at = v
    assert(rawequal(body:hit():hit(), body) and body.hits == 2 and body.at.x == 3)
    fails("hits", function() body.hits = 0 end)
    local ann, hero = m.Named("ann"), m.Hero()
    ann.rank, hero.name, hero.level, hero.items = 50, "bo", 2, { "rope" }
    assert(ann:greet() == "I am ann" and ann.level == 5 and m.Named().name == "nobody")
    assert(hero:greet() == "hail bo" and m.greet(hero) == "hail bo" and m.greet(nil) == "no one")
    assert(hero.rank == 20 and hero:own_rank() == 20 and hero.items[1] == "rope")
    assert(m.clones({ ann, hero })[2]:greet() == "I am bo")
    fails("Named", m.greet, body)
    kept = ann)lua");
  const auto kept = lua.globals().get("kept");
  CHECK(kept.as<Named>().greet() == "I am ann" && kept.as<Named &>().level == 5 && kept.is<Named>() && !kept.is<Vec>());
  CHECK(lua.eval<Vec>("return m.Vec(4, 5)").y == 5);
  const auto borrowed = kept.borrow<Named>();
  THROWS("in use", lua.eval("moonwire.destroy(kept)"));
  CHECK(borrowed->name == "ann");
}

void ownership() {
  Named engines("engine");
  auto shared = std::make_shared<Hero>();
  std::shared_ptr<Named> taken;
  {
    mw::runtime lua;
    mw::module m("m");
    bind(m);
    m.function("engines", [&] { return &engines; }).function("shared", [&] { return shared; });
    m.function("as_base", [&]() -> Named & { return *shared; });
    m.function("take", [&](std::shared_ptr<Named> who) { taken = std::move(who); });
    m.function("take_body", [](const std::shared_ptr<Body> &) {});
    expose(lua, m);
    lua.eval(R"lua(
      local before = m.Named.live()
      do local closed <close> = m.Named() end
      m.Named(); m.Hero(); collect()
      assert(m.Named.live() == before)
      local part = m.Hero().body
      collect()
      assert(part:hit().hits == 1 and m.Named.live() == before + 1)
      part = nil; collect()
      assert(m.Named.live() == before)
      assert(rawequal(m.engines(), m.engines())); collect()
      fails("by pointer", m.take, m.engines())
      fails("is_relocatable", m.take_body, m.Body())
      m.take(m.Named("given")); collect()
      hero = m.as_base()
      assert(rawequal(m.shared(), hero) and rawequal(m.as_base(), hero) and hero.body)
      collect())lua");
    CHECK(taken->greet() == "I am given" && taken.use_count() == 1);
    CHECK(shared.use_count() == 2);
    lua.eval("m.take(hero); hero = nil; collect()");
    CHECK(taken == shared && shared.use_count() == 2);

    lua.globals().set("lent", std::ref(engines));
    lua.eval("lent.level = 9");
    lua.forget(&engines);
    THROWS("stale", lua.eval("return lent.level"));
    auto gone = std::make_unique<Hero>();
    lua.globals().set("gone", gone.get());
    lua.eval("part = gone.body");
    lua.forget(gone.get());
    gone.reset();
    THROWS("stale", lua.eval("part:hit()"));
    lua.globals().set("last", std::make_unique<Named>());
    lua.globals().set("copy", engines);
    lua.eval("copy.level = 0");
  }
  CHECK(engines.level == 9 && Named::live == 2);
}

}  // namespace

int main() { return run(members, ownership); }
