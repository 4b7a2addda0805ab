-- Deliveries that are owed. Taking one only postpones it, so that a sender's death cannot lose it.

function steps.take_webhooks(a)
  local jobs = {}
  for _, id in ipairs(call('ZRANGEBYSCORE', key('webhooks'), '-inf', now, 'LIMIT', 0, a.limit)) do
    call('ZADD', key('webhooks'), now + a.lease, id)
    call('HINCRBY', key('job', id), 'webhook_attempts', 1)
    jobs[#jobs + 1] = whole('job', id)
  end
  return jobs
end

function steps.settle_webhook(a)
  if not call('ZSCORE', key('webhooks'), a.id) then return end
  call('HSET', key('job', a.id), 'webhook_state', a.state, 'webhook_answer', a.answer)
  if a.state == 'pending' then
    call('ZADD', key('webhooks'), now + a.delay, a.id)
  else
    call('ZREM', key('webhooks'), a.id)
  end
end
