-- Edits that give the same thing another form, and edits that only look like that.
local H = require("harness")
local case, module, eq, clean, skipped = H.case, H.module, H.eq, H.clean, H.skipped

local function using(file, text)
  return module((text:gsub("@", '"' .. file.name .. '"')))
end

local function listen()
  HANDLERS = {}
  function ON(_, handler)
    HANDLERS[#HANDLERS + 1] = handler
    return #HANDLERS
  end
end

case("a record that a function makes is known by its text", function()
  local m, file = module("return { menu = function() return { { text = 'save', click = function() return 1 end } } end }")
  local button = m.menu()[1]
  file.edit("'save'", "'quit'", "return 1", "return 2")
  eq(button.click(), 1)
  eq(m.menu()[1].click(), 2)
end)

case("a record in a list is known by its text", function()
  local m, file = module("return { { id = 'save', f = function() return 1 end }, { id = 'load', f = function() end } }")
  local held = m[1].f
  file.edit("'save'", "'quit'", "return 1", "return 2")
  eq(held(), 1)
  eq(m[1].id .. m[1].f() .. #m, "quit22")
end)

case("a new stub does not take an old stub's place", function()
  local function entry(text, body) return ("{ text = '%s', click = function() %s end }"):format(text, body) end
  local m, file = module(("return { menu = function() return { %s, %s } end }"):format(entry("save", ""), entry("quit", "")))
  local button = m.menu()[1]
  clean(file, entry("save", ""), entry("new", "") .. ", " .. entry("save", "return 1"))
  clean(file, entry("new", ""), entry("new", "return 2"))
  eq(button.click(), 1)
end)

case("a field of a table that is passed is known by the call", function()
  listen()
  local _, file = module("ON('save', { click = function() return 1 end })")
  file.edit("'save'", "'quit'", "return 1", "return 2")
  eq(HANDLERS[1].click() * 10 + HANDLERS[2].click(), 12)
end)

case("items get keys", function()
  local m, file = module("return { 'a', 'b' }")
  clean(file, "'a', 'b'", "[1] = 'a', [2] = 'b'")
  eq(table.concat(m), "ab")
end)

case("a guard around a first value is spelled another way", function()
  local _, file = module("if not GAME then GAME = { score = 0 } end\nreturn {}")
  GAME.score = 5
  file.edit("not GAME", "GAME == nil")
  eq(GAME.score, 5)
end)

case("another module keeps a function that is deleted", function()
  local _, file = module("local M = {}\nfunction M.f() return 1 end\nreturn M")
  local user = using(file, "local f = require(@).f\nreturn { g = function() return f() end }")
  file.edit("function M.f() return 1 end", "")
  eq(user.g(), 1)
end)

case("an edit to a table that the program has replaced is reported", function()
  local m, file = module("local M = {}\nM.player = { hp = 1, speed = 1 }\nreturn M")
  m.previous, m.player = m.player, { hp = 5, speed = 1 }
  skipped(select(2, file.edit("speed = 1", "speed = 2")), 2, "another value in `M.player`")
  eq(m.player.hp, 5)
end)

local MAKER = "local function make(n) return function() return n end end\n"
for title, texts in pairs({
  ["its handle is renamed"] = { "M.a = ON('x', function() end)", "M.b = ON('x', function() end)" },
  ["its handle is dropped"] = { "local id = ON('x', function() end)", "ON('x', function() end)" },
  ["its handle is kept"] = { "ON('x', function() end)", "local id = ON('x', function() end)" },
  ["its handler gets a name"] = { "ON('x', function() end)", "local function h() end ON('x', h)" },
  ["its callee becomes a local"] = { "ON('x', function() end)", "local ON = ON ON('x', function() end)" },
  ["its handler is made another way"] = { MAKER .. "ON('x', make(1))", MAKER .. "ON('x', make(2))" },
}) do
  case("a registration is not repeated when " .. title, function()
    listen()
    local _, file = module("local M = {}\n" .. texts[1] .. "\nreturn M")
    file.edit(texts[1], texts[2])
    eq(#HANDLERS, 1)
  end)
end

case("a deleted patch of another module's function stays, and is reported", function()
  local library, source = module("return { f = function() return 1 end }")
  local patch = "local old = library.f\nfunction library.f() return old() + 1 end"
  local _, file = using(source, "local library = require(@)\n" .. patch .. "\nreturn {}")
  eq(#select(2, file.edit(patch, "")).skipped, 1)
  eq(library.f(), 2)
end)

case("a field moves into its constructor and out again", function()
  local m, file = module("local M = {}\nM.items = {}\nreturn M")
  m.items[1] = "sword"
  clean(file, "{}\nM.items = {}", "{ items = {} }")
  eq(m.items[1], "sword")
  clean(file, "{ items = {} }", "{}\nM.items = { size = 8 }")
  eq(m.items[1] .. m.items.size, "sword8")
end)

case("a local is renamed beside a new one with the same value", function()
  local m, file = module("local a = 0\nreturn { add = function() a = a + 1 return a end }")
  m.add()
  clean(file, "local a = 0", "local score = 0 local timer = 0", "a = a + 1 return a", "score = score + 1 return score")
  eq(m.add(), 2)
end)

for title, texts in pairs({
  ["_G"] = { "function NAMED() return 1 end M.h = NAMED", "_G.NAMED = function() return 2 end M.h = NAMED" },
  ["an alias"] = { "function M.ui.f() return 1 end M.h = M.ui.f", "local ui = M.ui function ui.f() return 2 end M.h = M.ui.f" },
  ["an exported local"] = { "function M.h() return 1 end", "local function h() return 2 end M.h = h" },
}) do
  case("a function is spelled through " .. title, function()
    local m, file = module("local M = { ui = {} }\n" .. texts[1] .. "\nreturn M")
    local held = m.h
    file.edit(texts[1], texts[2])
    eq(held() + m.h(), 4)
  end)
end

case("a factory's object is renamed as its methods are edited", function()
  local text = "local @ = {} function @.f() return 1# end function @.g() return 2# end return @"
  local before, after = text:gsub("[@#]", { ["@"] = "self", ["#"] = "" }), text:gsub("[@#]", { ["@"] = "it", ["#"] = "0" })
  local m, file = module("return { new = function() " .. before .. " end }")
  local object = m.new()
  clean(file, before, after)
  eq(object.f() + object.g(), 30)
end)

case("a deleted local function returns", function()
  local m, file = module("local M = {}\nlocal function h() return 1 end M.h = h\nreturn M")
  local held = m.h
  clean(file, "local function h() return 1 end M.h = h", "")
  clean(file, "return M", "local function h() return 2 end M.h = h return M")
  eq(held(), 2)
end)

case("a class that keeps its members behind __newindex", function()
  local m, file = module([[
local members = {}
local A = setmetatable({}, { __index = members, __newindex = function(_, key, value) members[key] = value end })
A.hp = 1
A.max = A.hp * 2
function A:f() end
return A]])
  clean(file, "hp = 1", "hp = 2", "function A:f() end", "")
  eq(m.max, 4)
  eq(m.f, nil)
end)

case("the cells of a grid are known by where they stand", function()
  local m, file = module("return { 0, 1, 0, 0, 0 }")
  m[2], m[3] = 0, 1
  clean(file, "0, 1, 0, 0, 0", "0, 1, 2, 0, 0")
  eq(table.concat(m), "00200")
  m, file = module("return { 0, 0, 5 }")
  m[1], m[2] = 3, 4
  clean(file, "0, 0, 5", "0, 5, 0")
  eq(table.concat(m), "350")
end)

case("an append between two others is reported", function()
  local _, file = module("local M = {}\nM[#M + 1] = 'a'\nM[#M + 1] = 'b'\nreturn M")
  eq(#select(2, file.edit("'a'", "'a' M[#M + 1] = 'x'")).skipped, 1)
end)

case("a module inside a function that is called at once", function()
  local m, file = module("return (function()\nlocal M = { speed = 1 }\nfunction M.f() return 1 end\nreturn M end)()")
  clean(file, "return 1", "return 2")
  skipped(select(2, file.edit("speed = 1", "speed = 2")), 1, "does not run again")
  eq(m.f() * 10 + m.speed, 21)
end)

H.finish()
