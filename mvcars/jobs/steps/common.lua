-- Each change of state is one function in `steps`, and Redis runs it atomically. A step may be sent
-- twice when a reply is lost, so each is safe to repeat. All times are Redis's own, in seconds.
--
-- Format 2. Every key starts with "mvcars:".
--   format, installation            the format's version; this database's id and link secret (hash)
--   keys                            hash: SHA-256 of an API key to its record
--   ticket:KIND:HASH                the id of the key that a browser's session or a sign-in link stands for
--   dataset:ID, job:ID              hashes: the records
--   dataset:ID:outline              what is needed to check a job's options; if empty, the file is read
--   job:ID:scores                   hash: each comparison's T_OR and q-values in numbered chunks
--   project:P                       hash: last sequence number, stored bytes, webhook secret
--   project:P:KIND[:FILTER]         sorted sets: ids by sequence number, for listing and as the queue
--   project:P:retry:KIND:HASH       the id that an Idempotency-Key made
--   project:P:webhooks              sorted set: deliveries that are owed, by when each falls due
--   turns, webhook_turns            sorted sets: projects with queued jobs, or with deliveries owed, by when
--                                   they were last served
--   leases, workers                 sorted sets, by the time at which each falls due
--   aging:dataset, aging:job        sorted sets, by upload or end, for retention
--   deleting                        hash: a deleted dataset to its project, while records of its jobs remain
--   trash                           set: files that no record names any more, until they are removed
--   vanished                        set: ids whose record Redis has evicted, until they are logged
--   counts                          hash: jobs in each state, and totals for the metrics

local steps = {}
local call = redis.call
local clock = call('TIME')
local now = clock[1] + clock[2] / 1e6

local function key(...)
  return 'mvcars:' .. table.concat({...}, ':')
end

local function refuse(reason)
  return redis.error_reply('REFUSED ' .. reason)
end

-- A full Redis refuses a script whose first write could take memory, and lets any other run to its end.
-- So a step that must go on, because it frees room or finishes accepted work, first deletes nothing.
local function even_if_full()
  call('DEL', key('nothing'))
end

-- Fails if Redis takes no new work, being full or read-only. It writes nothing, as the key exists.
function steps.probe()
  call('SETNX', key('format'), 1)
end

local function whole(kind, id)
  return call('HGETALL', key(kind, id))
end

-- The small fields of a record, or nil if it is absent or is not the given project's.
local function find(kind, id, project)
  local names = {'project', 'seq', 'tags', 'file', 'bytes', 'retry_key', 'state', 'dataset_id',
                 'attempt', 'losses', 'started_at', 'webhook'}
  local values = call('HMGET', key(kind, id), unpack(names))
  if not values[1] or (project and values[1] ~= project) then return nil end
  local record = {kind = kind, id = id}
  for i, name in ipairs(names) do record[name] = values[i] end
  return record
end

-- The record of an id that was read from the sorted set `members`. If Redis has evicted it, the id is struck
-- from that set, so that nothing waits behind it.
local function find_member(kind, id, members)
  local record = find(kind, id)
  if not record then
    call('ZREM', members, id)
    call('SADD', key('vanished'), id)
  end
  return record
end

-- A job is gone from the moment that its dataset is deleted, though its record is removed later.
local function is_gone(record)
  return not record or (record.dataset_id and call('HEXISTS', key('deleting'), record.dataset_id) == 1)
end

local function update(record, ...)
  even_if_full()
  call('HSET', key(record.kind, record.id), ...)
end

local function index(project, ...)
  return key('project', project, ...)
end

local function charge(project, bytes)
  call('HINCRBY', key('project', project), 'bytes', bytes)
end

-- The same name as `result_file` gives in records.py.
local function attempt_file(job)
  return 'job/' .. job.id .. '.' .. job.attempt
end

local function leave_state(job, next_state)
  local members = index(job.project, 'job', 'state', job.state)
  call('ZREM', members, job.id)
  call('HINCRBY', key('counts'), job.state, -1)
  if job.state == 'running' then
    call('ZREM', key('leases'), job.id)
    if next_state ~= 'succeeded' then  -- whatever the attempt has written, even if its worker is dead
      call('SADD', key('trash'), attempt_file(job))
      call('UNLINK', key('job', job.id, 'scores', job.attempt))
    end
  end
  if job.state == 'queued' and call('ZCARD', members) == 0 then call('ZREM', key('turns'), job.project) end
end

local function enter_state(job, state)
  if job.state then leave_state(job, state) end
  job.state = state
  update(job, 'state', state, 'stage', state, 'share', state == 'succeeded' and 1 or 0)
  call('ZADD', index(job.project, 'job', 'state', state), job.seq, job.id)
  call('HINCRBY', key('counts'), state, 1)
  if state == 'queued' then call('ZADD', key('turns'), 'NX', now, job.project) end
end

local function is_active(job)
  return job.state == 'queued' or job.state == 'running'
end

local function owe_webhook(job, due)
  call('ZADD', index(job.project, 'webhooks'), due, job.id)
  call('ZADD', key('webhook_turns'), 'NX', now, job.project)
end

local function end_job(job, state)
  enter_state(job, state)
  update(job, 'finished_at', now)
  call('ZADD', key('aging', 'job'), now, job.id)
  call('HINCRBY', key('counts'), state .. '_total', 1)
  if job.webhook then owe_webhook(job, now) end
  call('PUBLISH', key('ended'), job.id)
end
