-- A LÖVE game, on LuaJIT, that runs Lua 5.4 in the shared library each frame.
local ffi = require("ffi")

ffi.cdef([[
typedef struct { size_t size; } mw_config;
typedef struct { uint32_t basic, flags; const void *type_id; const char *text; size_t length; } mw_value;
int32_t mw_create(const mw_config *config, uint64_t *runtime);
int32_t mw_eval(uint64_t runtime, const char *code, size_t length, const char *name, mw_value *results, size_t count);
int32_t mw_pump(uint64_t runtime);
int32_t mw_destroy(uint64_t runtime);
const char *mw_error_message(void);
]])

local TEXT = 13
local library, runtime = ffi.load(os.getenv("MOONWIRE_LIBRARY")), ffi.new("uint64_t[1]")

local function evaluate(code)
  local result = ffi.new("mw_value", TEXT)
  if library.mw_eval(runtime[0], code, #code, "game", result, 1) ~= 0 then
    return ffi.string(library.mw_error_message())
  end
  return ffi.string(result.text, result.length)
end

function love.load()
  assert(library.mw_create(ffi.new("mw_config", ffi.sizeof("mw_config")), runtime) == 0)
end

function love.update()
  assert(library.mw_pump(runtime[0]) == 0)
  local frame = evaluate("local step <const> = 7 // 4; frames = (frames or 0) + step; return _VERSION .. ' ' .. frames")
  if frame:find(" 3$") then
    print(jit.version:match("%a+"), frame, evaluate("error('caught')"))
    love.event.quit(library.mw_destroy(runtime[0]))
  end
end
