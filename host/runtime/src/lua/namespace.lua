-- The metatable of a native module's or class's own table, and the accessors of its constants and static properties.

---@type string, boolean
local name, is_class = ...
local error, rawset, tostring = error, rawset, tostring

---@type table<any, fun(): any>
local getters = {}
---@type table<any, fun(value: any)>
local setters = {}
local metatable = {}

---@param key any
---@return any
function metatable.__index(_, key)
  local get = getters[key]
  return get and get()
end

---@param self table
---@param key any
---@param value any
function metatable.__newindex(self, key, value)
  if setters[key] then
    setters[key](value)
  elseif getters[key] then
    error(("%s.%s: it is read-only"):format(name, key), 2)
  elseif is_class then
    error(("%s.%s: a native type has no such member to assign to"):format(name, tostring(key)), 2)
  else
    rawset(self, key, value)
  end
end

if is_class then
  -- A constructor takes its place.
  function metatable.__call()
    error(name .. ": it has no constructor", 2)
  end
end

return metatable, getters, setters
