// Swaps the versions of plugin.cpp. Its arguments are an empty drop folder and those three libraries.

#include <filesystem>

#include "check.hpp"

namespace {

namespace fs = std::filesystem;

void swaps(char **paths) {
  const auto install = [&](int version) {
    const fs::path built = paths[version];
    fs::copy_file(built, (fs::path(paths[0]) / "toys").replace_extension(built.extension()),
                  fs::copy_options::overwrite_existing);
  };
  install(1);
  mw::config settings;
  settings.plugin_folders = {paths[0]};
  mw::runtime lua(settings);
  lua.eval(R"lua(
    toys = require("toys")
    ball, label, secret, vouched = toys.Ball(), toys.Label("short"), toys.Secret(), toys.Vouched()
    ball.bounces = vouched:next()
    toys.keep(label)
    local problem = {}
    assert(select(2, pcall(toys.call, function() error(problem) end)) == problem))lua");

  install(2);
  THROWS("Secret", lua.reload("toys"));
  lua.eval("assert(toys.VERSION == 1); moonwire.destroy(secret); tucked = toys.Tucked()");
  THROWS("Tucked", lua.reload("toys"));
  lua.eval("moonwire.destroy(tucked)");
  lua.reload("toys");
  lua.eval(R"lua(
    assert(toys.VERSION == 2 and ball.bounces == 1 and ball.spin == 7 and label.text == "short" and vouched:next() == 2)
    assert(toys.lines()[1] == "load" and toys.lines()[#toys.lines()] == "2")
    assert(toys.owners() == 2)
    moonwire.destroy(label)
    assert(toys.owners() == 1 and toys.Label("new").text == "new"))lua");

  install(3);
  THROWS("Label", lua.reload("toys"));
  lua.eval("assert(toys.VERSION == 2 and toys.owners() == 1)");
}

struct Point {
  int x, y;
};

void bind_point(mw::module &to) {
  to.value<Point>("Point").from("m").constructor<int, int>().field<&Point::x>("x").field<&Point::y>("y");
}

void shared_types() {
  mw::runtime lua;
  mw::module m("m"), other("other");
  bind_point(m);
  bind_point(other);
  other.function("flip", [](Point point) { return Point{point.y, point.x}; });
  expose(lua, m);
  lua.add(std::move(other));
  CHECK(lua.eval<Point>("return require('other').flip(m.Point(1, 2))").x == 2);
}

}  // namespace

int main(int count, char **arguments) {
  CHECK(count == 5);
  return run([&] { swaps(arguments + 1); }, shared_types);
}
