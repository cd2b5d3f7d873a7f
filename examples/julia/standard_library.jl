# A standard library fills an array that was wrapped around a bad pointer. Its paths are those of Julia's build machine.
#
# runtime: julia*
# signal: SIGSEGV SEGV_MAPERR
# frame: julia shuffle! at a[*]
# frame: julia deal at shuffle!(cards)

using Random

function deal()
    cards = unsafe_wrap(Array, Ptr{Int}(4096), 52)
    shuffle!(cards)
    return cards[1]
end

deal()
