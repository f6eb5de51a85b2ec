-- More cases for docs/reload.md, in the ways that people write modules.
local H = require("harness")
local case, module, eq, clean, skipped = H.case, H.module, H.eq, H.clean, H.skipped

local function refused(file, text, ...)
  local ok, message = file.try(...)
  eq(ok, false)
  assert(message:find(text, 1, true), message)
end

case("1: however a function is spelled", function()
  local m, file = module("local M = { f = function(self) return 1 end }\nreturn M")
  local held = m.f
  clean(file, "{ f = function(self) return 1 end }", "{}\nfunction M:f() return 2 end")
  eq(m.f, held)
  eq(held(), 2)
  clean(file, "function M:f() return 2", 'M["f"] = function() return 3')
  eq(m.f, held)
  eq(held(), 3)
  clean(file, '{}\nM["f"] = function() return 3 end', "{ f = function() return 4 end }")
  eq(m.f, held)
  eq(held(), 4)
end)

case("1: recursion, tail calls, varargs, sorting and finalizers", function()
  local m, file = module([[
local M = {}
local function count(n) if n == 0 then return "old" end return count(n - 1) end
function M.count(...) return count(...) end
function M.less(a, b) return a < b end
function M.gc() M.collected = "old" end
return M]])
  setmetatable({}, { __gc = false })
  local doomed, less = setmetatable({}, { __gc = m.gc }), m.less
  clean(file, 'return "old"', 'return "new"', "a < b", "a > b", '= "old"', '= "new"')
  eq(m.count(100), "new")
  local list = { 1, 3, 2 }
  table.sort(list, less)
  eq(table.concat(list), "321")
  eq(type(doomed), "table")
  doomed = nil
  collectgarbage()
  eq(m.collected, "new")
end)

case("1: an edit that is undone", function()
  local m, file = module("return { f = function() return 1 end }")
  local held = m.f
  for _, step in ipairs({ { 1, 2 }, { 2, 1 }, { 1, 3 } }) do
    clean(file, "return " .. step[1], "return " .. step[2])
    eq(held(), step[2])
  end
end)

case("1: a function whose environment was replaced keeps it", function()
  local m, file = module("return { f = function() return X end }")
  local env = { X = 5 }
  debug.upvaluejoin(m.f, 1, function() return env end, 1)
  clean(file, "return X", "return X + 1")
  eq(m.f(), 6)
end)

case("2: closures as objects", function()
  local new, file = module([[
return function(balance)
  local self = {}
  function self.deposit(n) balance = balance + n end
  function self.balance() return balance end
  return self
end]])
  local account = new(10)
  account.deposit(1)
  clean(file, "  function self.deposit(n) balance = balance + n end", "  function self.close() end\n  function self.deposit(n) balance = balance + 2 * n end")
  account.deposit(1)
  eq(account.balance(), 13)
  eq(account.close, nil)
  eq(type(new(0).close), "function")
end)

case("2: a closure keeps the newest body that it can run", function()
  local m, file = module("return { make = function(a, b)\nreturn function() return a + 0 end end }")
  local old = m.make(1, 10)
  clean(file, "a + 0", "a + 1")
  skipped(select(2, file.edit("a + 1", "a + b")), 2, "never captured `b`")
  local newer = m.make(1, 10)
  eq(old(), 2)
  clean(file, "a + b", "a + 5")
  eq(old(), 6)
  eq(newer(), 6)
end)

case("2: a renamed local of a factory, and closures made in a loop", function()
  local m, file = module([[
local M = {}
function M.make() local n = 0 return function() n = n + 1 return n end end
for i = 1, 2 do M[i] = function() return i end end
return M]])
  local counter = m.make()
  counter()
  clean(file, "local n = 0 return function() n = n + 1 return n end", "local k = 0 return function() k = k + 2 return k end", "return i", "return -i")
  eq(counter(), 3)
  eq(m[1]() + m[2](), -3)
end)

case("2: a captured name that comes to mean another variable", function()
  local m, file = module("local x = 'module'\nreturn { make = function() local x = 'inner' return function() return x end end }")
  local old = m.make()
  clean(file, "local x = 'inner' ", "")
  eq(old(), "module")
end)

case("3: an old frame makes closures that follow", function()
  local m, file = module("return { run = function() coroutine.yield() return function() return 'old' end end }")
  local resume = coroutine.wrap(m.run)
  resume()
  clean(file, "'old'", "'new'")
  eq(resume()(), "new")
end)

case("4: a new local that shadows a global", function()
  LEVEL = 1
  local m, file = module("local M = {}\nfunction M.f() return LEVEL end\nreturn M")
  clean(file, "local M", "local LEVEL = 2\nlocal M")
  eq(m.f(), 2)
  eq(LEVEL, 1)
end)

case("4: the module's table is renamed", function()
  local m, file = module("local M = { n = 0 }\nfunction M.f() M.n = M.n + 1 return M.n end\nreturn M")
  m.f()
  local report = clean(file, "local M", "local G", "M.f() M.n = M.n + 1 return M.n", "G.f() G.n = G.n + 1 return G.n", "return M", "return G")
  eq(#report.ran + #report.swapped + #report.removed, 0)
  eq(m.f(), 2)
end)

case("4: locals of one name in separate blocks", function()
  local block = "do local n = 0 function M.%s() n = n + 1 return n end end\n"
  local m, file = module("local M = {}\n" .. block:format("a") .. block:format("b") .. "return M")
  m.a() m.a() m.b()
  clean(file, "do local", block:format("c") .. "do local")
  eq(m.a() * 100 + m.b() * 10 + m.c(), 321)
end)

case("4: a forward declaration", function()
  local m, file = module("local odd\nlocal function even(n) return n == 0 or odd(n - 1) end\nfunction odd(n) return n ~= 0 and even(n - 1) end\nreturn { even = even }")
  clean(file, "n ~= 0 and", "n ~= 0 and 'yes' and")
  eq(m.even(4), true)
end)

case("5: a formatter's changes are no change", function()
  RUNS = 0
  function RUN() RUNS = RUNS + 1 end
  local _, file = module("RUN'a'\nRUN{1;2,}\nlocal t = RUN([[x\ny]])")
  local report = clean(file, "RUN'a'", 'RUN("a");', "RUN{1;2,}", "do RUN({ 1, 2 }) end", "x\ny", "x\r\ny")
  eq(RUNS, 3)
  eq(#report.ran, 0)
end)

case("5: a moved statement does not run", function()
  LOG = {}
  local a, b = "table.insert(LOG, 'a')\n", "table.insert(LOG, 'b')\n"
  local _, file = module(a .. b)
  clean(file, a .. b, b .. a .. a)
  eq(table.concat(LOG), "aba")
end)

case("6: one definition for each name", function()
  local m, file = module("local a, b, c = 1, 2\nreturn { bump = function() a = a + 10 end, get = function() return a, b, c end }")
  m.bump()
  clean(file, "1, 2", "1, 3, 4")
  eq(table.concat({ m.get() }, " "), "11 3 4")
end)

case("6: several names from one call, and a swap", function()
  local m, file = module("local M = { x = 1, y = 2 }\nM.a, M.b = string.byte('ab', 1, 2)\nreturn M")
  clean(file, "'ab'", "'bc'", "return", "M.x, M.y = M.y, M.x\nreturn")
  eq(table.concat({ m.a, m.b, m.x, m.y }, " "), "98 99 2 1")
end)

case("6: of several definitions the last counts", function()
  local m, file = module("local M = { x = 0 }\nM.x = 1\nM.between = M.x\nM.x = 2\nM.after = M.x\nreturn M")
  m.x = 9
  clean(file, "x = 0", "x = -1", "M.x = 1", "M.x = 5")
  eq(table.concat({ m.x, m.between, m.after }, " "), "9 5 2")
  clean(file, "M.x = 2", "M.x = M.x + 1")
  eq(m.x .. " " .. m.after, "6 6")
  clean(file, "M.x = M.x + 1\n", "")
  eq(m.x .. " " .. m.after, "5 5")
end)

case("6: the branch that was taken", function()
  local m, file = module("local M = {}\nif M then\n M.x = 1\n function M.f() return 1 end\nelse\n M.y = 1\n function M.f() return 2 end\nend\nreturn M")
  local held = m.f
  clean(file, "M.x = 1", "M.x = 2", "M.y = 1", "M.y = 2", "return 1", "return 3", "return 2", "return 4")
  eq(m.x, 2)
  eq(m.y, nil)
  eq(held(), 3)
  clean(file, "if M", "if not M")
  eq(m.x, nil)
  eq(m.y, 2)
  eq(m.f(), 4)
end)

case("6: a call that passes a function by name", function()
  HANDLERS = {}
  function ON(name, f) HANDLERS[#HANDLERS + 1] = { name, f } end
  local _, file = module("local function f() end\nON('a', f)")
  skipped(select(2, file.edit("'a'", "'b'")), 2, "register twice")
  eq(#HANDLERS, 1)
end)

case("6: <close> and _ENV", function()
  local _, file = module("local guard <close> = nil\nreturn {}")
  skipped(select(2, file.edit("= nil", "= false")), 1, "<close>")
  local m, other = module("local _ENV = {}\nx = 1\nfunction f() return x end\nreturn _ENV")
  clean(other, "x = 1", "x = 2", "return x", "return -x")
  eq(m.f(), -2)
  eq(rawget(_G, "x"), nil)
end)

case("6: a module that is still running", function()
  STEPS = {}
  local text = [[
local A = 1
local function get() return A end
EDIT()
STEPS[1] = get()
STEPS[2] = "old"
return {}]]
  local report
  function EDIT()
    report = select(2, H.latest().edit("A = 1", "A = 2", "return A", "return A * 10", "EDIT()", "STEPS.before = true\nEDIT()", '"old"', '"new"'))
  end
  module(text)
  eq(STEPS[1], 20)
  eq(STEPS[2], "old")
  eq(STEPS.before, true)
  skipped(report, 6, "has not been reached")
end)

case("6: a module that returned early", function()
  local m, file = module("local M = { x = 1 }\nif M then return M end\nM.y = 1\nreturn M")
  skipped(select(2, file.edit("x = 1", "x = 2", "y = 1", "y = 2")), 3, "has not been reached")
  eq(m.x, 2)
  eq(m.y, nil)
  refused(file, "needs a restart", "if M then", "if not M then")
end)

case("6: a new loop runs once, and a new global passes a strict mode", function()
  local m, file = module("local M = {}\nlocal sum = 0\nfunction M.sum() return sum end\nreturn M")
  setmetatable(_G, { __newindex = function(t, k, v)
    assert(debug.getinfo(2, "S").what == "main", "not declared")
    rawset(t, k, v)
  end })
  local ok, report = file.try("return M", "for i = 1, 3 do sum = sum + i M[i] = i end\nSTRICTLY_NEW = 1\nreturn M")
  local loaded = pcall(module, "STRICTLY_LOADED = 1")
  setmetatable(_G, nil)
  assert(ok and loaded, report)
  clean(file, "return sum", "return sum + #M")
  eq(m.sum(), 9)
  eq(STRICTLY_NEW, 1)
end)

case("6: appending", function()
  local m, file = module("local M = {}\nM[#M + 1] = 'a'\nM[#M + 1] = 'b'\nreturn M")
  clean(file, "'a'", "'A'", "return", "M[#M + 1] = 'c'\nreturn")
  eq(table.concat(m), "Abc")
  table.remove(m, 1)
  skipped(select(2, file.edit("'b'", "'B'")), 3, "moved or changed")
  eq(table.concat(m), "bc")
end)

case("7: setmetatable and X = X or {}", function()
  local m, file = module("SAVE = SAVE or { gold = 0, rate = 1 }\nLIMIT = LIMIT or 5\nreturn setmetatable({ a = 1 }, { __index = { b = 1 } })")
  SAVE.gold = 50
  clean(file, "rate = 1", "rate = 2", "or 5", "or 6", "a = 1", "a = 2", "b = 1", "b = 2")
  eq(table.concat({ SAVE.gold, SAVE.rate, LIMIT, m.a, m.b }, " "), "50 2 6 2 2")
  clean(file, "setmetatable({ a = 2 }, { __index = { b = 2 } })", "{ a = 2 }")
  eq(getmetatable(m), nil)
  clean(file, "{ a = 2 }", "setmetatable({ a = 2 }, { __call = function() return 7 end })")
  eq(m(), 7)
end)

case("7: a default that was never used", function()
  PRESET = { a = 0 }
  local _, file = module("PRESET = PRESET or { a = 1 }")
  skipped(select(2, file.edit("a = 1", "a = 2")), 1, "had a value before")
  eq(PRESET.a, 0)
end)

case("7: keys of every kind", function()
  local m, file = module("local K = {}\nreturn { K = K, [K] = 1, [2] = 1, ['a b'] = 1, [1.5] = 1, [true] = 1 }")
  clean(file, "[K] = 1", "[K] = 2", "[2] = 1", "[2] = 3", "b'] = 1", "b'] = 4", "[1.5] = 1,", "", "[true]", "[false]")
  eq(table.concat({ m[m.K], m[2], m["a b"], m[false] }, " "), "2 3 4 1")
  eq(m[1.5] or m[true], nil)
end)

case("7: a list keeps what the program replaced and appended", function()
  local m, file = module("return { 10, 20, 30 }")
  m[2], m[4] = 21, 99
  clean(file, "10, 20, 30", "5, 10, 20, 31")
  eq(table.concat(m, " "), "5 10 21 31 99")
  clean(file, "5, 10, ", "")
  eq(table.concat(m, " "), "21 31 99")
end)

case("7: a list that the program sorted and shortened", function()
  local m, file = module("return {\n'd',\n'c',\n'b',\n'a',\n}")
  table.sort(m)
  table.remove(m, 1)
  clean(file, "'d'", "'D'", "'c',", "'c', 'after c',")
  eq(table.concat(m, ","), "b,c,after c,D")
  skipped(select(2, file.edit("'a',\n}", "'A',\n}")), 5, "has taken this item out")
  clean(file, "'b',", "")
  eq(table.concat(m, ","), "c,after c,D")
end)

case("7: tables in a shuffled list are edited where they are", function()
  local m, file = module("return { { id = 'a', hp = 1 }, { id = 'b', hp = 2 }, { id = 'c', hp = 3 } }")
  m[1], m[3] = m[3], m[1]
  clean(file, "hp = 1", "hp = 10", "{ id = 'b', hp = 2 }, ", "")
  eq(#m, 2)
  eq(m[1].id .. m[1].hp .. m[2].id .. m[2].hp, "c3a10")
end)

case("7: an item after one that a call made", function()
  function MAKE(n) return { n = n } end
  local m, file = module("return { MAKE(1) }")
  local first = m[1]
  clean(file, "MAKE(1)", "MAKE(1), MAKE(2)")
  eq(m[1], first)
  eq(m[2].n, 2)
end)

case("8: chains, fields, items, aliases and lengths", function()
  local m, file = module([[
local floor = math.floor
local BASE = 10
local M = { half = floor(BASE / 2), list = { BASE, 1 } }
M.label = ("%d hp"):format(M.half)
M.loud = M.label:upper()
M.count = #M.list
return M]])
  clean(file, "BASE = 10", "BASE = 30", "BASE, 1", "BASE, 1, 2")
  eq(table.concat({ m.half, m.list[1], m.loud, m.count }, " "), "15 30 15 HP 3")
end)

case("8: any other use is reported", function()
  CALLS = 0
  function SCALE(n) CALLS = CALLS + 1 return n * 2 end
  for _, use in ipairs({ "local y = SCALE(X)", "SCALE(X)", "for _ = 1, X do end", "if X > 1 then end", "local y = math.random(X)" }) do
    local _, file = module("local X = 1\n" .. use)
    CALLS = 0
    skipped(select(2, file.edit("X = 1", "X = 2")), 2, "used `X` before it changed")
    eq(CALLS, 0)
  end
end)

case("8: through several modules, and a global", function()
  local _, config = module("TUNING = 1\nreturn { speed = { walk = 1 } }")
  local _, middle = module("local speed = require('" .. config.name .. "').speed\nreturn { run = speed.walk * 2, tuned = TUNING }")
  local last = module("local middle = require('" .. middle.name .. "')\nreturn { sprint = middle.run * 2, tuned = middle.tuned }")
  clean(config, "walk = 1", "walk = 5", "TUNING = 1", "TUNING = 2")
  eq(last.sprint, 20)
  eq(last.tuned, 2)
end)

case("9: a class that is made anew gets its methods", function()
  function CLASS(name) local class = { name = name } class.__index = class return class end
  local m, file = module([[
local M = {}
local Enemy = CLASS("a")
Enemy.tags = {}
function Enemy:who() return self.name end
table.insert(Enemy.tags, "x")
for i = 1, 2 do Enemy[i] = i end
M.Enemy = Enemy
return M]])
  local old = setmetatable({}, m.Enemy)
  clean(file, '"a"', '"b"', "return self.name", "return self.name .. '!'")
  eq(setmetatable({}, m.Enemy):who(), "b!")
  eq(#m.Enemy.tags + #m.Enemy, 3)
  eq(old:who(), "a!")
end)

case("9: an object that existed before is not filled", function()
  local a, file_a = module("return { n = 0 }")
  local b, file_b = module("return { n = 0 }")
  local _, file = module(("local m = require('%s')\nm.n = m.n + 1\nm.mark = true"):format(file_a.name))
  local _, report = file.edit(file_a.name, file_b.name)
  eq(a.n + b.n, 1)
  eq(b.mark, nil)
  eq(#report.skipped, 2)
end)

case("9: the module's table cannot be replaced", function()
  function NEW() return {} end
  local m, file = module("local M = NEW(1)\nM.x = 1\nreturn M")
  refused(file, "needs a restart", "NEW(1)", "NEW(2)", "x = 1", "x = 2")
  eq(m.x, 1)
  refused(file, "needs a restart", "NEW(2)", "NEW(1)", "return M", "return { x = M.x }")
  clean(file, "return { x = M.x }", "return M")
  eq(m.x, 2)
  local _, wrapped = module("local M = NEW(1)\nreturn setmetatable(M, {})")
  refused(wrapped, "needs a restart", "NEW(1)", "NEW(2)")
end)

case("10: a held function follows when its definition returns", function()
  local line = "function GONE() return 1 end\n"
  local _, file = module(line .. "KEPT, PLAYED = 1, 1\nreturn {}")
  local held = GONE
  PLAYED = 2
  clean(file, line, "", "KEPT, PLAYED = 1, 1", "")
  eq(GONE or KEPT, nil)
  eq(PLAYED, 2)
  clean(file, "return {}", "local x\nreturn {}")
  clean(file, "return {}", "function GONE() return 2 end\nreturn {}")
  eq(held(), 2)
  eq(GONE, held)
end)

case("10: a registration that is commented out and in again", function()
  HANDLERS = {}
  local _, file = module("table.insert(HANDLERS, function() return 1 end)\nreturn {}")
  skipped(select(2, file.edit("table", "--table")), 1, "stays done")
  clean(file, "--table", "table")
  clean(file, "return 1", "return 2")
  eq(#HANDLERS, 1)
  eq(HANDLERS[1](), 2)
end)

case("pairing: handlers by the name that they are given", function()
  HANDLERS = {}
  function ON(name, f) assert(not HANDLERS[name]) HANDLERS[name] = f end
  local save, load = "ON('save', function() return 1 end)\n", "ON('load', function() return 2 end)\n"
  local _, file = module(save .. load)
  clean(file, save .. load, "ON('load', function() return 3 end)\nON('save', function() return 4 end)\n")
  eq(HANDLERS.save() * 10 + HANDLERS.load(), 43)
  file.edit("ON('save', function() return 4", "ON('quit', function() return 5")
  eq(HANDLERS.save() * 10 + HANDLERS.quit(), 45)
end)

case("pairing: a deleted handler does not get a new one's body", function()
  MENU = {}
  local function entry(text) return ("table.insert(MENU, function() return %s end)\n"):format(text) end
  local _, file = module(entry("'save', 1") .. entry("'load'"))
  file.edit(entry("'save', 1") .. entry("'load'"), entry("'quit'") .. entry("'save', 2"))
  eq(select(2, MENU[1]()), 2)
  eq(MENU[2](), "load")
end)

case("pairing: what is ambiguous stays, and is reported each time", function()
  MENU = {}
  local _, file = module("table.insert(MENU, function() return 1 end)\ntable.insert(MENU, function() return 2 end)")
  local _, report = file.edit("return 1", "return 3", "return 2", "return 4")
  assert(#report.skipped >= 2)
  eq(#MENU * 100 + MENU[1]() * 10 + MENU[2](), 212)
  skipped(select(2, file.edit("return 3", "return 5")), 1, "has never run")
  file.edit("return 5", "return 1", "return 4", "return 2")
  clean(file, "return 2", "return 7")
  eq(#MENU * 100 + MENU[1]() * 10 + MENU[2](), 217)
end)

case("11: every kind of change is taken back", function()
  local proxied = {}
  PROXY = setmetatable({}, { __index = proxied, __newindex = proxied })
  local m, file = module([[
local M = { list = { 1, 2 }, t = { a = 1 }, gone = 1 }
local n = 1
UNDO_DELETED = 1
function M.n() return n end
return M]])
  refused(file, file.name .. ".lua:8: stop", "1, 2", "0, 1", "{ a = 1 }, gone = 1", "setmetatable({ b = 1 }, {})", "UNDO_DELETED = 1", "PROXY.x = 1", "return M", [[
function M.new() end
for i = 1, 2 do n = 5 M[i] = i UNDO_NEW = i function M.inner() end function UNDO_INNER() end M.t.a = i end
UNDO_DELETED = 2
error("stop")
return M]])
  eq(table.concat(m.list) .. m.t.a .. m.gone .. m.n() .. UNDO_DELETED, "121111")
  eq(m.t.b or getmetatable(m.t) or m.new or m[1] or m.inner or UNDO_NEW or UNDO_INNER or proxied.x, nil)
  clean(file, 'error("stop")', "")
  eq(table.concat(m.list) .. m.t.b .. m.n() .. proxied.x .. UNDO_NEW, "011512")
end)

case("11: a path that leads nowhere names its line", function()
  local _, file = module("local M = {}\nreturn M")
  refused(file, file.name .. ".lua:2: attempt to index a nil value (field 'a')", "return", "M.a.b = 1\nreturn")
end)

case("11: a reload within a reload is refused", function()
  local m, file = module("local M = {}\nreturn M")
  clean(file, "return", "M.ok, M.why = moonwire.reload(...)\nreturn")
  eq(m.ok, false)
  eq(m.why, "another reload is being applied")
end)

case("12: a module whose return has vanished", function()
  local m, file = module("local M = {}\nM.x = 1\nreturn M")
  refused(file, "`return` is gone", "M.x = 1\nreturn M", "")
  eq(m.x, 1)
end)

case("13: an error in on_reload is reported, and the commit stands", function()
  local m, file = module("local M = { x = 1, runs = 0 }\nfunction M:on_reload() self.runs = self.runs + 1 error('oops') end\nreturn M")
  skipped(select(2, file.edit("x = 1", "x = 2")), 2, "oops")
  clean(file, "local M", "-- a comment\nlocal M")
  eq(m.x * 10 + m.runs, 21)
end)

case("14: a suspended frame of an unedited function, and code that a reload added", function()
  local m, file = module("local M = {}\nfunction M.run()\n  coroutine.yield()\n  error('x')\nend\nreturn M")
  local co = coroutine.create(m.run)
  coroutine.resume(co)
  clean(file, "local M", ("\n"):rep(300) .. "local M", "  error", ("--\n"):rep(200) .. "  error", "return M", "function M.added()\nerror('y') end\nreturn M")
  assert(select(2, coroutine.resume(co)):find(":504: x", 1, true))
  assert(select(2, pcall(m.added)):find(":507: y", 1, true))
  clean(file, "\n\n", "")
  assert(select(2, pcall(m.added)):find(":505: y", 1, true))
  eq(debug.getinfo(m.run, "S").linedefined, 300)
end)

case("15: what the module lets go of is collected, as in plain Lua", function()
  FREED = 0
  function RESOURCE() return setmetatable({}, { __gc = function() FREED = FREED + 1 end }) end
  local m, file = module([[
local M = { list = { { x = 1 } } }
local a, b = RESOURCE(), { RESOURCE() }
a, b, M.list[1] = nil
do local c = RESOURCE() c.x = 1 end
do local d = RESOURCE() d.x = 1 M.d = d end
return M]])
  collectgarbage()
  collectgarbage()
  eq(FREED, 3)
  clean(file, "d.x = 1", "d.x = 2")
  eq(m.d.x, 2)
  skipped(select(2, file.edit("{ x = 1 }", "{ x = 2 }")), 1, "has dropped the table")
  refused(file, "has been collected since", "c.x = 1", "M.c = c")
end)

case("a module that jumps", function()
  local m, file = module("local M, n = {}, 0\n::again::\nn = n + 1\nif n < 3 then M.looped = n goto again end\ngoto done\nerror('x')\n::done::\nM.x = 1\nreturn M")
  clean(file, "x = 1", "x = 2")
  eq(m.looped * 10 + m.x, 22)
end)

case("a report says what was swapped, run and removed", function()
  local _, file = module("local M = {}\nM.a = 1\nM.b = 1\nfunction M.f() return 1 end\nreturn M")
  local report = clean(file, "a = 1", "a = 2", "M.b = 1", "", "return 1", "return 2")
  eq(#report.swapped + #report.ran + #report.removed, 3)
  eq(("%s %s %s"):format(report.swapped[1].reason, report.ran[1].reason, report.removed[1].line), "M.f M.a 3")
  assert(report.ran[1].file:find(file.name .. ".lua", 1, true))
end)

case("text that Lua accepts is reloaded, however odd", function()
  local oddities = {
    "#!/usr/bin/lua\n", "\239\187\191#!lua\r\n", "local s = '\255\254 \0' -- \200\n", "local s = 'a\\\r\nb'\r", "local s = 'a\\z\n  b\\u{48}'\n",
    "local s = '--[[' local t = \"--\" local u = '' --[==[ ]] ]==]\n", "local global = 1 global = global\nglobal = 2\n", "local a = print\n;(a)()\f\v",
    "local a = type\n(1)\n", "goto skip error('x') ::skip::\n", "local n = 0x.8p1 + 1e3 + 3. + .5 // 1\n", "local s = [==[\n]]\0]=]]==]\n",
    "local n = 1" .. (" + 1"):rep(20000) .. "\n", "local t = {} t.t = t t = t" .. (".t"):rep(20000) .. "\n", "local t = " .. ("{"):rep(60) .. ("}"):rep(60) .. "\n",
    "local s = ('x'):rep(2):upper()local z=-1 - -1;;\n", "--[[a]]--[[b]]--\n--[=\n", "local t = {f=function(...)end}t.f[[x]]t:f{}\n",
  }
  for index, oddity in ipairs(oddities) do
    local m, file = module(oddity:gsub("print", "os.clock") .. "local M = { x = 1 }\nfunction M.f() return 1 end\nreturn M -- no newline")
    local ok, report = file.try("x = 1 }", "x = 2 }", "return 1 end", "return 2 end")
    assert(ok and #report.skipped == 0 and #report.ran == 1, index .. ": " .. tostring(ok and report.skipped[1] or report))
    eq(m.x + m.f(), 4)
  end
end)

case("a valid file loads even at the compiler's limits", function()
  local m, file = module(("local a = 1\n"):rep(200) .. "return { f = function() return a end }")
  clean(file, "return a", "return a + 1")
  eq(m.f(), 2)
  m, file = module("return " .. ("{"):rep(150) .. ("}"):rep(150))
  eq(type(m[1]), "table")
  refused(file, "cannot be reloaded", "{}", "{1}")
end)

case("UTF-16 and precompiled files are named as such", function()
  local text = "return { x = 1 }"
  local _, file = module(text)
  refused(file, "UTF-16", text, "\255\254" .. text:gsub(".", "%0\0"))
  assert(select(2, pcall(module, (text:gsub(".", "%0\0")))):find("UTF-16", 1, true))
  assert(select(2, pcall(module, string.dump(load(text)))):find("precompiled", 1, true))
end)

H.finish()
