-- The metatable of a native class's own table, until the class has a constructor to put under `__call`.

---@type string
local name = ...
local error, tostring = error, tostring

return {
  __call = function()
    error(name .. ": it has no constructor", 2)
  end,
  ---@param key any
  __newindex = function(_, key)
    error(("%s.%s: a native class has no such member to assign to"):format(name, tostring(key)), 2)
  end,
}
