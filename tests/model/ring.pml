/*
 * The ring, as docs/proofs.md describes the model. Each statement that touches shared memory is one
 * step, and a unit of position is one word.
 *
 * -DSPARE has writers take spare rings instead of using rseq. -DOVERWRITE has a snapshot read
 * instead of the drain. Each -DBUG_... breaks one rule, to show that the assertions notice.
 */
#define BLOCK 4
#define STRIDE 2
#define SIZE 8
#define ORIGIN (SIZE - 1)
#define EVENTS 4
#ifdef SPARE
#define RINGS 2
#else
#define RINGS 1
#endif

/* Writer 1 has the odd events and writer 2 the even ones. Event 3 can stay within a stride. */
#define LENGTH(event) ((event) == 3 -> 1 : 2)
#define WORD(event, i) ((event) + 8 * (i))
#define PADDING 0
#define AT(r, position) data[(r) * SIZE + (position) % SIZE]
#define DOWN(value, unit) ((value) / (unit) * (unit))
#define OLDEST_INTACT(head) (DOWN(head, BLOCK) + BLOCK - SIZE)
#define BIT(event) (1 << (event))
#define PLACE(r, position) (64 * (r) + (position))

byte data[RINGS * SIZE], head[RINGS] = ORIGIN, tail[RINGS] = ORIGIN, owner[RINGS];
byte in_sequence; /* The writer whose sequence the kernel has not aborted. */

/* A writer that is stopped and then goes on is just one of the interleavings. */
mtype = { RUNNING, STOPPED, DEAD };
mtype fate = RUNNING; /* Of writer 2. */

/* For the assertions alone. */
byte place[EVENTS + 1], finished, recorded, counted;

#define NEXT (claim + LENGTH(event))
#define PAD (claim / BLOCK != NEXT / BLOCK)
#define NEXT_BLOCK (DOWN(claim, BLOCK) + BLOCK)
#define NEEDED (DOWN((PAD -> NEXT_BLOCK + LENGTH(event) : NEXT), STRIDE) + STRIDE)

/* A writer that has halted costs the other one attempt at most. */
inline retry_if(aborted)
{
	if
	:: aborted ->
		futile = futile + (fate != RUNNING);
		assert(futile <= 1);
		claim = 0;
		goto find_room
	:: else
	fi
}

/* Once a sequence is aborted, none of its stores happens. */
inline store(target, value)
{
#ifndef SPARE
	retry_if(in_sequence != me);
#endif
	target = value
}

inline copy_record()
{
	atomic { store(AT(r, claim), WORD(event, 0)) }
	atomic {
		if
		:: LENGTH(event) == 2 -> store(AT(r, claim + 1), WORD(event, 1))
		:: else
		fi
	}
}

inline commit_record()
{
	atomic { store(head[r], NEXT); place[event] = PLACE(r, claim) }
}

/* write_patiently(); or try_rings() and append(). */
proctype writer(byte me) provided (_pid != 2 || fate == RUNNING)
{
	byte event = me, r, claim, futile;

next_event:
#ifdef SPARE
	/* With a ring for each writer, none has to be added. */
	do
	:: atomic { !owner[r] -> owner[r] = me; break }
#ifndef BUG_WAITS_FOR_OWNER
	:: atomic { owner[r] -> r++; assert(r < RINGS) }
#endif
	od;
#endif
find_room:
	claim = head[r];
#ifndef OVERWRITE
	atomic {
		if
		:: claim / STRIDE != NEXT / STRIDE && NEEDED - tail[r] > SIZE ->
			counted = counted | BIT(event);
			goto finish
		:: else
		fi
	}
#endif
#ifndef SPARE
	/* Another writer can run on this CPU only by preempting this one. */
	atomic { in_sequence = me; retry_if(head[r] != claim) }
#endif
	if
	:: atomic { PAD -> store(AT(r, claim), PADDING) }
#ifdef BUG_PADDING_NOT_COMMITTED
		claim = NEXT_BLOCK
#else
		atomic { store(head[r], NEXT_BLOCK); claim = 0; goto find_room }
#endif
	:: !PAD
	fi;
#if defined(BUG_HEAD_BEFORE_COPY)
	commit_record();
	copy_record();
#elif defined(BUG_FREED_BEFORE_HEAD)
	copy_record();
	owner[r] = 0;
	commit_record();
#else
	copy_record();
	commit_record();
#endif
finish:
	atomic {
#ifndef BUG_FREED_BEFORE_HEAD
		owner[r] = 0;
#else
		owner[r] = (counted & BIT(event) -> 0 : owner[r]);
#endif
		finished = finished | BIT(event);
		event = event + 2; r = 0; claim = 0;
		if
		:: event <= EVENTS -> goto next_event
		:: else
		fi
	}
}

/* ring_copy_out(). */
inline copy_out()
{
	do
	:: atomic { from + i < end -> copy[i] = AT(r, from + i); i++ }
	:: else -> break
	od
}

/* convert_window(), of a copy that is sound from `position` on. */
inline convert()
{
	skip; /* A break cannot lead straight into a d_step. */
	d_step {
		do
		:: position >= end -> break
		:: else ->
			event = copy[position - from];
			if
			:: event == PADDING || position % BLOCK == BLOCK - 1 ->
				position = DOWN(position, BLOCK) + BLOCK
			:: else ->
				assert(event <= EVENTS && place[event] == PLACE(r, position));
				assert(LENGTH(event) == 1 ||
				       copy[position + 1 - from] == WORD(event, 1));
				assert(!(recorded & BIT(event)));
				assert(event <= 2 || place[event - 2] / 64 != r ||
				       place[event - 2] < place[event]);
				recorded = recorded | BIT(event);
				position = position + LENGTH(event)
			fi
		od;
		for (i : 0 .. SIZE - 1) { copy[i] = 0 }
		i = 0; event = 0
	}
}

/* drain_lane(). Only the daemon stores the tail, so that is also its own position. */
proctype drain()
{
	byte copy[SIZE], r, from, end, position, i, event;

	do
	:: atomic {
		if
		:: head[0] != tail[0] -> r = 0
		:: head[RINGS - 1] != tail[RINGS - 1] -> r = RINGS - 1
		fi;
		from = tail[r]; position = from; end = head[r];
		assert(end > from && end - from <= SIZE)
	   }
#ifdef BUG_TAIL_BEFORE_COPY
		tail[r] = end;
#endif
		copy_out();
		convert();
		atomic { tail[r] = end; r = 0; from = 0; end = 0; position = 0 }
	od
}

/* drain_copy(), at any moment. It changes nothing, so one stands for any number. */
proctype snapshot()
{
	byte copy[SIZE], r, from, end, position, i, event, intact;

	atomic {
		select (r : 0 .. RINGS - 1);
		end = head[r];
		from = (OLDEST_INTACT(end) > ORIGIN -> OLDEST_INTACT(end) : ORIGIN)
	}
#ifndef BUG_REREAD_BEFORE_COPY
	copy_out();
#endif
	atomic {
		intact = (OLDEST_INTACT(head[r]) > from -> OLDEST_INTACT(head[r]) : from);
		position = intact
	}
#ifdef BUG_REREAD_BEFORE_COPY
	copy_out();
#endif
	convert();
	atomic {
		for (event : 1 .. EVENTS) {
			assert(place[event] < PLACE(r, intact) || place[event] >= PLACE(r, end) ||
			       recorded & BIT(event))
		}
		r = 0; from = 0; end = 0; position = 0; intact = 0; recorded = 0
	}
}

#ifdef BUG_FREED_WITHOUT_PROOF
#define PROVEN_DEAD true
#else
#define PROVEN_DEAD (fate == DEAD)
#endif

/* source_release_spares(). Death is final, so the proof and the swap can be one step. */
proctype release_spares()
{
	do
	:: atomic { PROVEN_DEAD && owner[0] == 2 -> owner[0] = 0 }
	:: atomic { PROVEN_DEAD && owner[RINGS - 1] == 2 -> owner[RINGS - 1] = 0 }
	od
}

init {
	atomic {
		run writer(1);
		run writer(2);
#ifdef OVERWRITE
		run snapshot();
#else
		run drain();
#endif
#ifdef SPARE
		run release_spares()
#endif
	}
	if
	:: fate = DEAD
#ifdef SPARE
	:: fate = STOPPED /* With rseq, nothing tells this from death. */
#endif
	fi;

	timeout; /* Nothing else can move. */
	assert(finished & BIT(1) && finished & BIT(3));
	assert(fate == STOPPED || !owner[0] && !owner[RINGS - 1]);
#ifndef OVERWRITE
	assert((finished & ~(recorded | counted)) == 0 && (recorded & counted) == 0)
#endif
}
