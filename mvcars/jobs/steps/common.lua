-- Each change of state is one function in `steps`, and Redis runs it atomically. A step may be sent
-- twice when a reply is lost, so each is safe to repeat. All times are Redis's own, in seconds.
--
-- Format 1. Every key starts with "mvcars:".
--   format, installation            the format's version; this database's id and link secret (hash)
--   keys                            hash: SHA-256 of an API key to its record
--   dataset:ID, job:ID              hashes: the records
--   dataset:ID:outline              what is needed to check a job's options
--   job:ID:scores                   hash: T_OR and q-values in numbered chunks
--   project:P                       hash: last sequence number, stored bytes, webhook secret
--   project:P:KIND[:FILTER]         sorted sets: ids by sequence number, for listing and as the queue
--   project:P:retry:KIND:HASH       the id that an Idempotency-Key made
--   turns                           sorted set: projects with queued jobs, by when they were last served
--   leases, webhooks, workers       sorted sets, by the time at which each falls due
--   aging:dataset, aging:job        sorted sets, by upload or end, for retention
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

local function whole(kind, id)
  return call('HGETALL', key(kind, id))
end

-- The small fields of a record, or nil if it is absent or is not the given project's.
local function find(kind, id, project)
  local names = {'project', 'seq', 'tags', 'file', 'bytes', 'retry_key', 'state', 'dataset_id',
                 'attempt', 'losses', 'started_at', 'webhook', 'stage'}
  local values = call('HMGET', key(kind, id), unpack(names))
  if not values[1] or (project and values[1] ~= project) then return nil end
  local record = {kind = kind, id = id}
  for i, name in ipairs(names) do record[name] = values[i] end
  return record
end

local function update(record, ...)
  call('HSET', key(record.kind, record.id), ...)
end

local function index(project, ...)
  return key('project', project, ...)
end

local function charge(project, bytes)
  call('HINCRBY', key('project', project), 'bytes', bytes)
end

local function leave_state(job)
  local members = index(job.project, 'job', 'state', job.state)
  call('ZREM', members, job.id)
  call('HINCRBY', key('counts'), job.state, -1)
  if job.state == 'running' then call('ZREM', key('leases'), job.id) end
  if job.state == 'queued' and call('ZCARD', members) == 0 then call('ZREM', key('turns'), job.project) end
end

local function enter_state(job, state)
  if job.state then leave_state(job) end
  job.state = state
  update(job, 'state', state, 'stage', state, 'share', state == 'succeeded' and 1 or 0)
  call('ZADD', index(job.project, 'job', 'state', state), job.seq, job.id)
  call('HINCRBY', key('counts'), state, 1)
  if state == 'queued' then call('ZADD', key('turns'), 'NX', now, job.project) end
end

local function is_active(job)
  return job.state == 'queued' or job.state == 'running'
end

local function end_job(job, state)
  enter_state(job, state)
  update(job, 'finished_at', now)
  call('ZADD', key('aging', 'job'), now, job.id)
  call('HINCRBY', key('counts'), state .. '_total', 1)
  if job.webhook then call('ZADD', key('webhooks'), now, job.id) end
  call('PUBLISH', key('ended'), job.id)
end
