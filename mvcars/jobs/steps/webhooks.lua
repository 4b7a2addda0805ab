-- Deliveries that are owed. Taking one only postpones it, so that a sender's death cannot lose it.

local function first_due(project)
  local owed = index(project, 'webhooks')
  while true do
    local id = call('ZRANGEBYSCORE', owed, '-inf', now, 'LIMIT', 0, 1)[1]
    if not id then break end
    local job = find_member('job', id, owed)
    if not is_gone(job) then return job end
    call('ZREM', owed, id)
  end
  if call('ZCARD', owed) == 0 then call('ZREM', key('webhook_turns'), project) end
end

-- One delivery, of the project that has waited longest for its turn and is not among those `passed` over.
function steps.take_webhook(a)
  for _, project in ipairs(call('ZRANGE', key('webhook_turns'), 0, -1)) do
    local job = not a.passed[project] and first_due(project)
    if job then
      even_if_full()
      call('ZADD', key('webhook_turns'), now, project)
      owe_webhook(job, now + a.lease)
      call('HINCRBY', key('job', job.id), 'webhook_attempts', 1)
      return whole('job', job.id)
    end
  end
end

function steps.settle_webhook(a)
  local job = find('job', a.id)
  if not job or not call('ZSCORE', index(job.project, 'webhooks'), a.id) then return end
  update(job, 'webhook_state', a.state, 'webhook_answer', a.answer)
  if a.state == 'pending' then
    owe_webhook(job, now + a.delay)
  else
    call('ZREM', index(job.project, 'webhooks'), a.id)
  end
end
