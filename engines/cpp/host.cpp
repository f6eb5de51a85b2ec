// An engine in miniature: it owns a ball, has a script move it each frame, and prints what the script says of it.

#include <chrono>
#include <iostream>
#include <moonwire.hpp>
#include <thread>

namespace {

struct Ball {
  std::string name;
  double height = 1;
  double speed = 0;
  int bounces = 0;

  void bounce() {
    height = 0;
    speed = 4;
    ++bounces;
  }
};

constexpr std::chrono::milliseconds FRAME(16);

void print(const std::string &line) { std::cout << line << '\n' << std::flush; }

int play(const char *scripts, const char *plugins, long frames) {
  // The ball is declared first, so that it outlives the runtime that points to it.
  Ball ball{"the red ball"};

  moonwire::config settings;
  settings.script_roots = {scripts};
  settings.plugin_folders = {plugins};
  settings.watch = true;
  moonwire::runtime lua(settings);

  moonwire::module engine("engine");
  engine.object<Ball>("Ball")
      .read_only<&Ball::name>("name")
      .field<&Ball::height>("height")
      .field<&Ball::speed>("speed")
      .read_only<&Ball::bounces>("bounces")
      .method<&Ball::bounce>("bounce");
  lua.add(std::move(engine));

  auto update = lua.site("game", "update");
  std::string shown;
  for (long frame = 1; frame != frames + 1 && !lua.exit_code(); ++frame) {
    lua.pump();
    std::string status;
    try {
      status = update.call<std::string>(&ball, std::chrono::duration<double>(FRAME).count());
    } catch (const moonwire::error &error) {
      // The game goes on, so that the script can be mended while it runs.
      status = std::string("error: ") + error.what() + "\n" + error.traceback();
    }
    if (status != shown) print("frame " + std::to_string(frame) + ": " + status);
    shown = status;
    std::this_thread::sleep_for(FRAME);
  }
  print("bounces: " + std::to_string(ball.bounces));
  return lua.exit_code().value_or(0);
}

}  // namespace

int main(int count, char **arguments) {
  if (count < 3 || count > 4) {
    std::cerr << "usage: host SCRIPT_FOLDER PLUGIN_FOLDER [FRAMES]\n";
    return 2;
  }
  try {
    return play(arguments[1], arguments[2], count == 4 ? std::stol(arguments[3]) : -1);
  } catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
