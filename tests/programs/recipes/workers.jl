using Distributed

@everywhere @noinline peek(address) = unsafe_load(Ptr{Int}(address))

try
    remotecall_fetch(peek, 2, 0)
catch error
    println(typeof(error))
end
