// The C++ header's side of the benchmark: the same API as `plugin/`.

#include <cmath>
#include <moonwire_plugin.hpp>

namespace {

struct Vec3 {
  float x, y, z;
};

struct Body {
  double position = 0;
  double speed = 0;
  int64_t hits = 0;

  int64_t hit(int64_t count) { return hits = static_cast<int64_t>(static_cast<uint64_t>(hits) + count); }
  void step(double dt) { position += speed * dt; }
};

struct Player : Body {
  int64_t score = 0;
};

int32_t add(int32_t a, int32_t b) { return static_cast<int32_t>(static_cast<uint32_t>(a) + b); }
float dot(const Vec3 &a, const Vec3 &b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
Vec3 cross(const Vec3 &a, const Vec3 &b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

}  // namespace

MW_PLUGIN("bench", bench) {
  bench.value<Vec3>("Vec3")
      .constructor<float, float, float>()
      .field<&Vec3::x>("x")
      .field<&Vec3::y>("y")
      .field<&Vec3::z>("z")
      .method("__add", [](const Vec3 &a, const Vec3 &b) {
        return Vec3{a.x + b.x, a.y + b.y, a.z + b.z};
      });
  bench.object<Body>("Body")
      .constructor<>()
      .field<&Body::position>("position")
      .field<&Body::speed>("speed")
      .field<&Body::hits>("hits")
      .method<&Body::hit>("hit")
      .method<&Body::step>("step");
  bench.object<Player>("Player").base<Body>().constructor<>().field<&Player::score>("score");
  bench.function<&add>("add").function<&dot>("dot").function<&cross>("cross");
  bench.function("apply", [](const moonwire::function &code, int64_t number) { return code.call<int64_t>(number); });
  bench.function("size", [](const Vec3 &of) { return of.x + of.y + of.z; });
  bench.function("size", [](double of) { return std::abs(of); });
  bench.function("sum",
                 [](double a, double b, double c, double d, double e, double f) { return a + b + c + d + e + f; });
  bench.function("length", [](std::string_view text) { return text.size(); });
  bench.function("name", [] { return std::string_view("player_spawn_point"); });
}
