package native

// #include "calls.h"
import "C"

import "slices"

// Lanes is how many operators of a graph may run side by side.
const Lanes = C.GD_LANES

// An access is the bytes from an operand's first element to its last.
type access struct {
	buffer   *Buffer
	from, to int
	written  bool
}

func accessOf(m Matrix, written bool) access {
	if m.rows == 0 || m.cols == 0 {
		return access{}
	}
	return access{m.buffer, m.offset, m.offset + ((m.rows-1)*m.stride+m.cols)*m.kind.Size(), written}
}

func (a access) clashes(b access) bool {
	return a.buffer == b.buffer && a.from < b.to && b.from < a.to && (a.written || b.written)
}

// A clock counts, for each lane, the operators that have finished by some moment.
type clock [Lanes]int32

func (c *clock) catchUp(other clock) {
	for lane := range c {
		c[lane] = max(c[lane], other[lane])
	}
}

// A placed operator has its lane.
type placed struct {
	accesses []access
	lane     int
	end      clock // what must have finished when it has
}

func (p placed) finishedBy(c clock) bool { return c[p.lane] >= p.end[p.lane] }

// A schedule spreads the operators of a graph over the lanes. One waits for an earlier one only if
// either writes what the other uses, so the results are those of running them in order.
type schedule struct {
	operators []placed
	last      [Lanes]int // for each lane, the count of all operators as its latest was placed
	next      []access   // of the operator that is being checked
}

// place gives the next operator a lane, and says what it must wait for on the others.
func (s *schedule) place() (lane int, waits clock) {
	var start clock
	for _, earlier := range slices.Backward(s.operators) {
		if !earlier.finishedBy(start) && s.clashes(earlier) {
			waits[earlier.lane] = earlier.end[earlier.lane]
			start.catchUp(earlier.end)
		}
	}
	if lane = s.choose(start); s.last[lane] > 0 {
		start.catchUp(s.operators[s.last[lane]-1].end)
	}
	start[lane]++
	waits[lane] = 0
	s.operators = append(s.operators, placed{s.next, lane, start})
	s.last[lane], s.next = len(s.operators), nil
	return lane, waits
}

func (s *schedule) clashes(earlier placed) bool {
	return slices.ContainsFunc(s.next, func(a access) bool { return slices.ContainsFunc(earlier.accesses, a.clashes) })
}

// choose takes the lane that was used last among those that are idle at the start, or else the one that was used longest ago.
func (s *schedule) choose(start clock) int {
	idle, oldest := -1, 0
	for lane, last := range s.last {
		if (last == 0 || s.operators[last-1].finishedBy(start)) && (idle < 0 || last > s.last[idle]) {
			idle = lane
		}
		if last < s.last[oldest] {
			oldest = lane
		}
	}
	if idle < 0 {
		return oldest
	}
	return idle
}

// ready reports whether an operator whose operands have been checked may be called. In a graph, it chooses its lane.
func (c call) ready() bool {
	if c.ok() && c.recording != nil {
		lane, waits := c.schedule.place()
		c.status(c.operator, C.call_choose_lane(c.table, c.handle, C.int32_t(lane), (*C.int32_t)(&waits[0])))
	}
	return c.ok()
}
