-- Makes the log of one reload. Every change goes through it, so that an error can take them all back.

---@type fun(holder: any, key: any, value: any) Assigns from a main chunk, where strict modes allow new globals.
local assign_at_top_level = ...

local getmetatable, setmetatable = debug.getmetatable, debug.setmetatable
local getupvalue, setupvalue = debug.getupvalue, debug.setupvalue
local pcall, rawget, rawset, type = pcall, rawget, rawset, type

---@param holder any
---@param key any
---@return any
local function index(holder, key)
  return holder[key]
end

---Whether an assignment to this entry goes straight into the table.
---@param holder any
---@param key any
---@return boolean
local function is_plain(holder, key)
  local metatable = getmetatable(holder)
  return type(holder) == "table" and (rawget(holder, key) ~= nil or not (metatable and rawget(metatable, "__newindex")))
end

---@param holder any
---@param key any
---@return any
local function observe(holder, key)
  local readable, value = pcall(is_plain(holder, key) and rawget or index, holder, key)
  if readable then
    return value
  end
  return nil
end

---@class Journal
---@field observe fun(holder: any, key: any): any Reads what `assign` would replace.
---@field set fun(table: table, key: any, value: any) Stores without metamethods.
---@field assign fun(holder: any, key: any, value: any) Stores as an assignment does.
---@field through fun(read: (fun(): any), write: fun(value: any), value: any) Stores by way of two functions.
---@field keep fun(capture: function) Notes a local that is about to be assigned to.
---@field variable fun(capture: function, value: any) Assigns to the local that a function captures.
---@field metatable fun(table: table, metatable: table?)
---@field log fun(holder: any, key: any?): table? Notes an entry, or gives a stand-in that logs assignments.
---@field undo fun()

---@return Journal
return function()
  local entries, count = {}, 0

  ---@param undo function Called with the other three.
  ---@param a any
  ---@param b any
  ---@param c any
  local function note(undo, a, b, c)
    entries[count + 1], entries[count + 2], entries[count + 3], entries[count + 4] = undo, a, b, c
    count = count + 4
  end

  ---A metamethod may have kept the value in the table itself, or anywhere else.
  ---@param holder any
  ---@param key any
  ---@param old any
  local function unassign(holder, key, old)
    if type(holder) == "table" and rawget(holder, key) ~= nil then
      rawset(holder, key, nil)
    else
      assign_at_top_level(holder, key, old)
    end
  end

  ---@param holder any
  ---@param key any
  local function note_entry(holder, key)
    note(is_plain(holder, key) and rawset or unassign, holder, key, observe(holder, key))
  end

  local journal = { observe = observe }

  function journal.set(table, key, value)
    note(rawset, table, key, rawget(table, key))
    rawset(table, key, value)
  end

  function journal.assign(holder, key, value)
    note_entry(holder, key)
    assign_at_top_level(holder, key, value)
  end

  function journal.through(read, write, value)
    local readable, old = pcall(read)
    if readable then
      note(write, old)
    end
    write(value)
  end

  function journal.keep(capture)
    local _, old = getupvalue(capture, 1)
    note(setupvalue, capture, 1, old)
  end

  function journal.variable(capture, value)
    journal.keep(capture)
    setupvalue(capture, 1, value)
  end

  function journal.metatable(table, metatable)
    note(setmetatable, table, getmetatable(table))
    setmetatable(table, metatable)
  end

  function journal.log(holder, key)
    if key ~= nil then
      pcall(note_entry, holder, key) -- if that fails, so will the assignment, with its own line
      return nil
    end
    return setmetatable({}, {
      __newindex = function(_, assigned, value)
        journal.assign(holder, assigned, value)
      end,
    })
  end

  function journal.undo()
    for last = count, 4, -4 do
      pcall(entries[last - 3], entries[last - 2], entries[last - 1], entries[last])
    end
    entries, count = {}, 0
  end

  return journal
end
