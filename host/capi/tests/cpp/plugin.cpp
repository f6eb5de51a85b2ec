// The versions of the plugin that swaps.cpp loads: 2 changes code and a plain class, and 3 changes a boxed class.

#include <moonwire_plugin.hpp>

namespace {

struct Ball {
#if VERSION > 1
  double spin = 7;
#endif
  int bounces = 0;
};

struct Label {
  std::string text;
#if VERSION > 2
  std::vector<int> marks;
#endif
};

// A member in its padding is not listed, so nothing shows that two versions agree.
struct Secret {
  int32_t shown;
  int16_t also_shown;
  int16_t unlisted;
};

// Its own member may lie in the padding of its base, and is not listed either.
struct Padded {
  double wide = 0;
  int32_t narrow = 0;
};
struct Tucked : Padded {
  int32_t unlisted = 0;
};

class Vouched {
 public:
  int next() { return ++count_; }

 private:
  int count_ = 0;
};

struct Journal {
  std::vector<std::string> lines;
  std::shared_ptr<Label> kept;
};

}  // namespace

MW_PLUGIN("toys", toys) {
  using moonwire::state;
  auto ball = toys.object<Ball>("Ball").constructor<>().field<&Ball::bounces>("bounces");
  auto label = toys.object<Label>("Label").field<&Label::text>("text");
  label.factory([](std::string text) {
    auto made = std::make_shared<Label>();
    made->text = std::move(text);
    return made;
  });
#if VERSION > 1
  ball.field<&Ball::spin>("spin");
#endif
#if VERSION > 2
  label.field<&Label::marks>("marks");
#endif
  toys.object<Secret>("Secret").constructor<>().field<&Secret::shown>("shown").field<&Secret::also_shown>("also_shown");
  toys.object<Padded>("Padded").field<&Padded::wide>("wide").field<&Padded::narrow>("narrow");
  toys.object<Tucked>("Tucked").base<Padded>().constructor<>();
  toys.object<Vouched>("Vouched").constructor<>().method<&Vouched::next>("next").version("1");
  toys.state<Journal>().hidden<&Journal::lines>("lines").hidden<&Journal::kept>("kept");
  toys.constant("VERSION", VERSION);
  toys.function("lines", [](state<const Journal> journal) { return journal->lines; });
  toys.function("keep", [](state<Journal> journal, std::shared_ptr<Label> kept) { journal->kept = std::move(kept); });
  toys.function("owners", [](state<const Journal> journal) { return journal->kept.use_count(); });
  toys.function("call", [](const moonwire::function &code) { code(); });
  toys.on(moonwire::hook::load, [](state<Journal> journal) { journal->lines.emplace_back("load"); });
  toys.on(moonwire::hook::after_reload,
          [](state<Journal> journal) { journal->lines.push_back(std::to_string(VERSION)); });
}
