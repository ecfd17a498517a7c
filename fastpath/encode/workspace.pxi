# One thread's scratch memory, kept from call to call.
#
# Needs: memory, keys, slots, window, utf8, merge_short, cache.

cdef enum:
    PARTS_AT_ONCE = 256  # what the passes over them touch should fit the nearest cache
    RECENT_MISSES = 256
    KEPT_WORKSPACES = 16
    KEPT_BUFFER_BYTES = 1 << 22


cdef struct Miss:
    Entry entry  # holds the ids for this window; the cache gets a copy
    Key key
    const u8* piece
    size_t length
    bint may_cache


cdef struct Work:
    Key keys[PARTS_AT_ONCE]  # first, so that none lies across two cache lines
    Window window
    Buffer output  # ids while encoding, and bytes while decoding
    Buffer scratch_ids, tree_memory, entry_memory
    size_t count  # of ids so far
    bint keeps_ids
    # Dropping an unknown character makes neighbours of what no seam was tested for. So the work
    # is stuck at the first one, and starts again without seams.
    bint uses_seams, is_stuck
    bint ends_in_unknown
    Lane lanes[LANES]
    const Entry* entries[PARTS_AT_ONCE]
    u32 homes[PARTS_AT_ONCE]
    u32 doubtful[PARTS_AT_ONCE + 8]  # `write_set_bits` needs the rest
    u16 recent[RECENT_MISSES]
    Miss misses[PARTS_AT_ONCE]


@cython.final
cdef class Workspace:
    cdef Work* work
    cdef Buffer memory

    def __cinit__(self):
        self.work = <Work*>zeroed_table(&self.memory, sizeof(Work))
        reserve(&self.work.output, 0)

    def __dealloc__(self):
        if self.work:
            release_window(&self.work.window)
            release(&self.work.output)
            release(&self.work.scratch_ids)
            release(&self.work.tree_memory)
            release(&self.work.entry_memory)
        release(&self.memory)


cdef PyObject* idle_workspaces[KEPT_WORKSPACES]  # slots


cdef inline Workspace idle_or_new_workspace():
    cdef PyObject* idle
    cdef size_t n
    for n in range(KEPT_WORKSPACES):
        idle = empty_slot(&idle_workspaces[n]) if read_slot(&idle_workspaces[n]) else NULL
        if idle:
            space = <Workspace>idle
            Py_DECREF(idle)  # the slot's reference
            return space
    return Workspace()


cdef inline Workspace borrow_workspace(bint keeps_ids):
    cdef Workspace space = idle_or_new_workspace()
    space.work.keeps_ids = keeps_ids
    start_afresh(space.work, True)
    return space


cdef inline void start_afresh(Work* work, bint uses_seams) noexcept nogil:
    work.count, work.uses_seams, work.is_stuck = 0, uses_seams, False
    clear_parts(&work.window)


cdef inline int give_back(Workspace space) except -1:
    """Keep a workspace for the next call, unless a huge text has swollen it."""
    cdef Work* work = space.work
    cdef size_t n, size = work.output.capacity + work.tree_memory.capacity
    size += work.window.bound_memory.capacity + work.window.tape.future_memory.capacity
    if size <= KEPT_BUFFER_BYTES:
        for n in range(KEPT_WORKSPACES):
            if not read_slot(&idle_workspaces[n]) and offer(&idle_workspaces[n], <PyObject*>space):
                break
    return 0
