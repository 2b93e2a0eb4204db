"""The Lua that changes a view. Redis runs each script as one step, so readers see all of it or none.

KEYS[1] holds the turn: a value that only the last writer knows, and that each write moves on. A write that does not
find the turn it expects changes nothing. So a stale projector is fenced, and a flush or an older dump is noticed.
"""

# KEYS: the turn, the view's position, the draft's keys. ARGV: the new turn. Returns the view's sequence, if any.
CLAIM = """#!lua
redis.call('UNLINK', unpack(KEYS, 3))
redis.call('SET', KEYS[1], ARGV[1])
return redis.call('HGET', KEYS[2], 'sequence')
"""

# Answers with the turn that was found, or '' if there is none.
_CHECK_TURN = """#!lua
local turn = redis.call('GET', KEYS[1])
if turn ~= ARGV[1] then return turn or '' end
"""

# KEYS: the turn, then a view's keys. ARGV: this turn and the next, the step as JSON, capacity, queues, a row for
# each name that the step puts, and the calendar if it has changed. Returns the size of each table, and 1 for that.
WRITE = (
    _CHECK_TURN
    + """
local position, capacity, queues, changed_hosts = unpack(KEYS, 2, 5)
local step, row, sizes = cjson.decode(ARGV[3]), 5, {}
local changed_work, calendar = unpack(KEYS, 6 + 2 * #step.tables)
for i, changes in ipairs(step.tables) do
  local rows, names = KEYS[4 + 2 * i], KEYS[5 + 2 * i]
  for _, name in ipairs(changes.put) do
    row = row + 1
    if redis.call('HSET', rows, name, ARGV[row]) == 1 then redis.call('ZADD', names, '0', name) end
    if changes.table == 'hosts' then redis.call('ZADD', changed_hosts, step.sequence, name) end
  end
  for _, name in ipairs(changes.drop) do
    if redis.call('HDEL', rows, name) == 1 then redis.call('ZREM', names, name) end
    if changes.table == 'hosts' then redis.call('ZREM', changed_hosts, name) end
  end
  sizes[i] = redis.call('HLEN', rows)
end
for _, name in ipairs(step.work) do redis.call('ZADD', changed_work, step.sequence, name) end
redis.call('ZREMRANGEBYSCORE', changed_work, '-inf', step.forget_work_until)
redis.call('MSET', capacity, ARGV[4], queues, ARGV[5])
if ARGV[row + 1] then redis.call('SET', calendar, ARGV[row + 1]) end
table.insert(sizes, redis.call('EXISTS', calendar))

-- Readers compare with Redis's clock too, so the clocks of their machines and ours do not matter.
local now = redis.call('TIME')
local current_at = string.format('%.0f', now[1] * 1000 + now[2] / 1000 - step.age_ms)
redis.call('HSET', position, 'sequence', step.sequence, 'time', step.time, 'current_at', current_at,
  'changes_since', step.changes_since, 'format', step.format, 'build', step.build)
redis.call('SET', KEYS[1], ARGV[2])
return sizes
"""
)

# KEYS: the turn, the view's keys, the draft's keys. ARGV: this turn and the next.
PUBLISH = (
    _CHECK_TURN
    + """
local count = (#KEYS - 1) / 2
for i = 2, count + 1 do
  redis.call('UNLINK', KEYS[i])
  if redis.call('EXISTS', KEYS[i + count]) == 1 then redis.call('RENAME', KEYS[i + count], KEYS[i]) end
end
redis.call('SET', KEYS[1], ARGV[2])
return {}
"""
)
