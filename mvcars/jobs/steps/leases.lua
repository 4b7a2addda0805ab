-- What a worker does to a job. The attempt's number fences out a worker whose lease has passed on.

local function held(a)
  local job = find('job', a.id)
  return job and job.state == 'running' and tonumber(job.attempt) == a.attempt and job
end

local function fail(job, problem)
  update(job, 'error', problem)
  end_job(job, 'failed')
end

local function lose(job, a)
  even_if_full()
  if call('HINCRBY', key('job', job.id), 'losses', 1) >= a.max_losses then
    fail(job, a.error)
  else
    enter_state(job, 'queued')
  end
end

local function oldest_queued(project)
  local queue = index(project, 'job', 'state', 'queued')
  while call('ZCARD', queue) > 0 do
    local job = find_member('job', call('ZRANGE', queue, 0, 0)[1], queue)
    if job then return job end
  end
  call('ZREM', key('turns'), project)
end

-- A slot that is between two jobs looks busy to its worker, so the running jobs are counted here.
local function suits_spare(job, spare)
  return call('ZCARD', key('leases')) >= spare.beside
    and call('ZCARD', index(job.project, 'job', 'state', 'running')) == 0
    and tonumber(call('HGET', key('dataset', job.dataset_id), 'bytes') or 0) <= spare.bytes
end

-- The oldest job of the project that has waited longest for its turn. A spare slot takes only a small job
-- that has waited a while, of a project that has none running.
function steps.claim(a)
  steps.probe()
  for _, project in ipairs(call('ZRANGEBYSCORE', key('turns'), '-inf', a.spare and now - a.spare.after or '+inf')) do
    local job = oldest_queued(project)
    if job and (not a.spare or suits_spare(job, a.spare)) then
      enter_state(job, 'running')
      call('ZADD', key('turns'), 'XX', now, project)
      call('HINCRBY', key('job', job.id), 'attempt', 1)
      update(job, 'started_at', now, 'stage', 'loading')
      call('ZADD', key('leases'), now + a.lease, job.id)
      return whole('job', job.id)
    end
  end
end

-- Sent several times a second so that a cancel is seen at once. Most write nothing, and so cost no fsync.
function steps.heartbeat(a)
  local job = held(a)
  if not job then return false end
  if a.stage then update(job, 'stage', a.stage, 'share', a.share) end
  if (call('ZSCORE', key('leases'), a.id) or 0) - now < a.lease * 0.8 then
    even_if_full()
    call('ZADD', key('leases'), now + a.lease, a.id)
  end
  return true
end

-- Scores come in chunks, under a key of the attempt's own, so that Redis serves others between them.
function steps.put_scores(a, chunk)
  if not held(a) then return end
  even_if_full()
  call('HSET', key('job', a.id, 'scores', a.attempt), a.field, chunk)
end

function steps.succeed(a, summary)
  local job, draft = held(a), key('job', a.id, 'scores', a.attempt)
  if not job then return call('HGET', key('job', a.id), 'file') == a.file end
  if call('HLEN', draft) < a.chunks then  -- evicted, or lost when Redis failed over
    enter_state(job, 'queued')
    return false
  end
  update(job, 'summary', summary, 'format', a.format, 'file', a.file, 'bytes', a.bytes)
  call('RENAME', draft, key('job', a.id, 'scores'))
  charge(job.project, a.bytes)
  call('HINCRBYFLOAT', key('counts'), 'seconds_total', string.format('%.6f', now - job.started_at))
  end_job(job, 'succeeded')
  return true
end

function steps.fail(a)
  local job = held(a)
  if job then fail(job, a.error) end
end

function steps.lose(a)
  local job = held(a)
  if job then lose(job, a) end
end

function steps.release(a)
  local job = held(a)
  if job then enter_state(job, 'queued') end
end

function steps.requeue_expired(a)
  local expired = call('ZRANGEBYSCORE', key('leases'), '-inf', now)
  for _, id in ipairs(expired) do
    local job = find_member('job', id, key('leases'))
    if job then lose(job, a) end
  end
  return expired
end

function steps.take_vanished()
  local ids = call('SMEMBERS', key('vanished'))
  call('DEL', key('vanished'))
  return ids
end

function steps.announce(a)
  call('ZREMRANGEBYSCORE', key('workers'), '-inf', now)
  if call('ZADD', key('workers'), now + a.seconds, a.worker) == 1 then
    call('HSET', key('counts'), 'worker_arrived_at', now)
  end
end

function steps.withdraw(a)
  call('ZREM', key('workers'), a.worker)
end

local function total(turns, ...)
  local sum = 0
  for _, project in ipairs(call('ZRANGE', turns, 0, -1)) do sum = sum + call('ZCARD', index(project, ...)) end
  return sum
end

-- What waits or runs is counted afresh, since a count would never learn of a record that was evicted.
function steps.census()
  local running, oldest = call('ZCARD', key('leases')), call('ZRANGE', key('turns'), 0, 0, 'WITHSCORES')[2]
  local arrived = call('HGET', key('counts'), 'worker_arrived_at') or 0
  local idle = running == 0 and oldest and now - math.max(oldest, arrived) or 0
  return {call('ZCOUNT', key('workers'), now, '+inf'), total(key('webhook_turns'), 'webhooks'), idle,
          total(key('turns'), 'job', 'state', 'queued'), running, call('HGETALL', key('counts'))}
end
