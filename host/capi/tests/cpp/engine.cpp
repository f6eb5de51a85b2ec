// The runtime, its sites and its tables.

#include <thread>

#include "check.hpp"

namespace {

const char *const GAME = R"lua(
local M = {}
function M.add(a, b) return a + b end
function M.describe(name, scores, extra) return name .. #scores, extra end
function M.fail(code) if code == 1 then error("it broke") end error(problem) end
return M)lua";

mw::config with_game(const std::string &source) {
  mw::config settings;
  settings.loader = [&source](const char *module) {
    return std::string_view(module) == "game" ? std::optional(source) : std::nullopt;
  };
  return settings;
}

void sites() {
  std::string source = GAME;
  std::vector<mw_event> events;
  mw::config settings = with_game(source);
  settings.on_event = [&](mw_event event, const char *) { events.push_back(event); };
  mw::runtime lua(settings);
  auto add = lua.site("game", "add");
  const auto typed = lua.site<int(int, int)>("game", "add");
  CHECK(add.call<int>(1, 2) == 3 && add.call<double>(0.5, 2) == 2.5 && add.call<int>(3, 4) == 7 && typed(5, 6) == 11);
  CHECK(typed.batch(std::vector<std::pair<int, int>>{{1, 1}, {2, 3}}) == std::vector{2, 5});
  THROWS("result 1", add.call<int>(0.5, 1));
  THROWS("missing", lua.site("game", "missing"));

  using Described = std::pair<std::string, std::optional<int>>;
  auto describe = lua.site("game", "describe");
  CHECK(describe.call<Described>("ann", std::vector{1, 2}, nullptr) == Described("ann2", std::nullopt));
  CHECK(describe.call<Described>(std::string("bo"), std::vector<int>(), std::optional(4)) == Described("bo0", 4));
  CHECK(contains(THROWS("it broke", lua.site("game", "fail").call(1)).traceback(), "game"));
  CHECK(lua.invoke<int>("game", "add", 2, 2) == 4);
  std::thread([&] { CHECK(THROWS("thread", typed(1, 2)).code() == MW_ERROR_THREAD); }).join();

  source.replace(source.find("a + b"), 5, "a * b");
  lua.reload("game");
  CHECK(add.call<int>(3, 4) == 12 && typed(5, 6) == 30 && events == std::vector<mw_event>{MW_EVENT_SCRIPTS});
  lua = mw::runtime();
  CHECK(THROWS("closed", typed(1, 2)).code() == MW_ERROR_INVALID);
}

void errors_through_sites() {
  const std::string source = GAME;
  mw::runtime lua(with_game(source));
  auto fail = lua.site("game", "fail");
  mw::module m("m");
  m.function("by_number", [&] { fail.call(1); }).function("by_text", [&] { fail.call("2"); });
  expose(lua, m);
  lua.eval("problem = {}; assert(select(2, pcall(m.by_text)) == problem)");
  lua.eval(R"lua(fails("it broke", m.by_number))lua");
}

void tables() {
  mw::value outlives;
  mw::runtime lua;
  const mw::table made = lua.make_table();
  made.set(1, "one");
  made.set(2, "two");
  made.set("inner", std::map<std::string, int>{{"depth", 2}});
  lua.globals().set("made", made);
  CHECK(made.size() == 2 && made.get("inner").get<int>("depth") == 2 && made.get_or("none", 7) == 7);
  CHECK(lua.eval<mw::value>("return made") == made && made.get("inner") != made && made.get("none").is_nil());
  CHECK(made.get(1).is<std::string>() && !made.get(1).is<int>() && !lua.make(false).is_nil());
  made.set("inner", mw::value());
  std::string all;
  made.for_each<int, std::string>([&](int key, const std::string &text) { all += std::to_string(key) + text; });
  CHECK(all == "1one2two");
  THROWS("empty", mw::table().size());
  lua.eval("weak = setmetatable({ {} }, { __mode = 'v' })");
  lua.eval<std::vector<mw::table>>("return weak");
  CHECK(lua.eval<bool>("collectgarbage(); return weak[1] == nil"));
  outlives = made;
}

void posted_work() {
  mw::runtime lua;
  std::thread([from = mw::caller(lua), &lua] { from.post([&lua] { lua.eval("moonwire.quit(3)"); }); }).join();
  CHECK(!lua.exit_code() && lua.wait(std::chrono::minutes(3)));
  lua.pump();
  CHECK(lua.exit_code() == 3 && lua.memory() > 0);
  const auto witness = std::make_shared<int>(0);
  lua.post([witness] { ++*witness; });
  lua = mw::runtime();
  CHECK(witness.use_count() == 1 && *witness == 0);
}

}  // namespace

int main() { return run(sites, tables, posted_work, errors_through_sites); }
