-- The parts of the bridge that are Lua. It gets a table of the native builtins, and adds to it.

---@type table<string, any>
local support = ...
local error, getmetatable, next, rawset, require = error, debug.getmetatable, next, rawset, require
local setmetatable, tostring, traceback, type = setmetatable, tostring, debug.traceback, type
local close, resume, running = coroutine.close, coroutine.resume, coroutine.running
local status, yield = coroutine.status, coroutine.yield
local find, format, gmatch = string.find, string.format, string.gmatch

support.anchors = {}
support.next = next
support.buffer_metatable = {
  __name = "moonwire.buffer",
  __metatable = "moonwire.buffer",
  __index = support.buffer_index,
  __newindex = support.buffer_new_index,
  __len = support.buffer_length,
}
-- Finalizers run in the reverse order of their objects, so this one runs after every script's.
support.last = setmetatable({}, { __gc = support.end_objects })

---Makes the table of a module, a namespace, a class or an enum, and what the bridge fills in for it.
---@param name string
---@param is_type boolean
---@return table self, table metatable, table getters, table setters, table links
function support.namespace(name, is_type)
  ---@type table<any, fun(): any>
  local getters = {}
  ---@type table<any, fun(value: any)>
  local setters = {}
  ---@type { base: table? }
  local links = {}
  local metatable = {}

  ---@param key any
  ---@return table? base Unless the key is that of a constructor, which is not inherited.
  local function base_for(key)
    return key ~= "new" and not (type(key) == "string" and find(key, "^new%(")) and links.base or nil
  end

  ---@param key any
  ---@return any
  function metatable.__index(_, key)
    local get, base = getters[key], links.base and base_for(key)
    if get then
      return get()
    end
    return base and base[key]
  end

  ---@param self table
  ---@param key any
  ---@param value any
  function metatable.__newindex(self, key, value)
    if setters[key] then
      setters[key](value)
    elseif getters[key] then
      error(format("%s.%s: it is read-only", name, key), 2)
    elseif links.base then
      return getmetatable(links.base).__newindex(links.base, key, value)
    elseif is_type then
      error(format("%s.%s: a native type has no such member to assign to", name, tostring(key)), 2)
    else
      rawset(self, key, value)
    end
  end

  if is_type then
    -- A constructor takes its place.
    function metatable.__call()
      error(name .. ": it has no constructor", 2)
    end
  end

  return setmetatable({}, metatable), metatable, getters, setters, links
end

---Makes `__pairs` of an icall that gives the next key and its value, or else a table to go through.
---@param icall function
---@param steps boolean
---@return fun(self: userdata): function, any, nil
function support.pairs(icall, steps)
  return function(self)
    if steps then
      return icall, self, nil
    end
    return next, icall(self), nil
  end
end

---@type table<integer, thread>
local waiting = {}
local collect = support.collect

---Holds the running coroutine until its call has finished, however often a script resumes it.
---@param ticket integer
---@return any ...
function support.wait(ticket)
  waiting[ticket] = running()
  repeat
    yield()
  until not waiting[ticket]
  return collect(ticket)
end

---@param ticket integer
---@return string? message, string? traceback Those of an error that ended the coroutine.
function support.wake(ticket)
  local thread = waiting[ticket]
  waiting[ticket] = nil
  if thread and status(thread) == "suspended" then
    local is_well, problem = resume(thread)
    if not is_well then
      local trace = traceback(thread)
      close(thread)
      return tostring(problem), trace
    end
  end
end

---@param holder any
---@param key any
---@return any
function support.get(holder, key)
  return holder[key]
end

---@param holder any
---@param key any
---@param value any
function support.set(holder, key, value)
  holder[key] = value
end

---@param holder any
---@return any
function support.length(holder)
  return #holder
end

support.describe = tostring

---@param module string
---@param path string Such as `Player.update`.
---@param ... any
---@return any ...
function support.call_script(module, path, ...)
  local found = require(module)
  for key in gmatch(path, "[^.]+") do
    found = type(found) == "table" and found[key]
  end
  if type(found) ~= "function" then
    error(format("the module '%s' has no function '%s'", module, path), 0)
  end
  return found(...)
end
