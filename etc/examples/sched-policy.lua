-- SPDX-License-Identifier: GPL-2.0-or-later
-- A policy for sched/cairn; see sched-policy.md. What it leaves out is as in the built-in policy.
-- Try a change first: cairn sim jobs.txt --nodes 512 --policy cairn --policy ./policy.lua

local weights = { high = 4, low = 0.25 }
local hour = 3600

-- The highest get the guaranteed starts. job.priority is the built-in one, which grows with the
-- job's size and wait, so a job of any weight gets its turn.
function priority(job)
  return job.priority * (weights[job.qos] or 1)
end

-- The highest are tried first for the gaps.
function backfill_priority(job)
  return job.backfill_priority * (weights[job.qos] or 1)
end

-- A reason keeps the job from starting.
function hold(job, machine)
  local office_hours = machine.weekday <= 5 and machine.hour >= 8 and machine.hour < 18
  if office_hours and job.qos == "low" and job.limit > 4 * hour then
    return "long jobs of low priority start outside office hours"
  end
end

-- More guarantees give more jobs a firm start time, and leave more nodes idle. The default is 1.
guarantees = 2
