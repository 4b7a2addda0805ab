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
  if call('HINCRBY', key('job', job.id), 'losses', 1) >= a.max_losses then
    fail(job, a.error)
  else
    enter_state(job, 'queued')
  end
end

-- The oldest job of the project that has waited longest for its turn.
function steps.claim(a)
  local project = call('ZRANGE', key('turns'), 0, 0)[1]
  if not project then return nil end
  local job = find('job', call('ZRANGE', index(project, 'job', 'state', 'queued'), 0, 0)[1])
  enter_state(job, 'running')
  call('ZADD', key('turns'), 'XX', now, project)
  call('HINCRBY', key('job', job.id), 'attempt', 1)
  update(job, 'started_at', now, 'stage', 'loading')
  call('ZADD', key('leases'), now + a.lease, job.id)
  return whole('job', job.id)
end

-- Sent several times a second so that a cancel is seen at once. Most write nothing, and so cost no fsync.
function steps.heartbeat(a)
  local job = held(a)
  if not job then return false end
  if a.stage then update(job, 'stage', a.stage, 'share', a.share) end
  if call('ZSCORE', key('leases'), a.id) - now < a.lease * 0.8 then
    call('ZADD', key('leases'), now + a.lease, a.id)
  end
  return true
end

function steps.succeed(a, summary)
  local job = held(a)
  if not job then
    call('UNLINK', a.scores)
    return call('HGET', key('job', a.id), 'file') == a.file
  end
  call('PERSIST', a.scores)
  call('RENAME', a.scores, key('job', a.id, 'scores'))
  update(job, 'summary', summary, 'file', a.file, 'bytes', a.bytes)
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
  for _, id in ipairs(expired) do lose(find('job', id), a) end
  return expired
end

function steps.announce(a)
  call('ZADD', key('workers'), now + a.seconds, a.worker)
  call('ZREMRANGEBYSCORE', key('workers'), '-inf', now)
end

function steps.census()
  return {call('ZCOUNT', key('workers'), now, '+inf'), call('ZCARD', key('webhooks')),
          call('HGETALL', key('counts'))}
end
