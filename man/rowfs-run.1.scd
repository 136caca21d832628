rowfs-run(1)

# NAME

rowfs-run - mount for the life of a command

# SYNOPSIS

*rowfs run* _SOURCE_... _MOUNTPOINT_ [_OPTION_...] *--* _COMMAND_ [_ARGUMENT_...]

# DESCRIPTION

Mounts a catalog or any sources as *rowfs-mount*(1) does, runs _COMMAND_, and
unmounts when that has ended. The command has the caller's environment, working
directory, limits and descriptors. rowfs itself writes only to standard error.

Root mounts directly, and others through the system's *fusermount3* or
*fusermount*. Where there is none, or it cannot gain privileges, rowfs mounts in
a user and mount namespace of its own. There the command keeps the caller's uid
and gid, and only it and its children see the mount. Other owners and groups
show as _nobody_, and setuid programs such as *sudo* do not work. In every case
the caller needs access to _/dev/fuse_.

A signal reaches the command once, whether it is sent to rowfs or, as Ctrl-C is,
to the whole process group. The mount lasts while the command handles it, even
if a scheduler signals every process of the job.

If rowfs is killed by SIGKILL, so is the command, and the mount ends. Processes
that the command leaves running are not killed, and do not keep the mount: their
open files can no longer be read. Only a SIGKILL of both rowfs and its daemon
leaves a dead mount, which the next mount there clears.

# OPTIONS

; include mount-options

; include at-option

; include reader-options

; include help-option

# SOURCE OPTIONS

These do not apply to a catalog.

; include source-options

# EXIT STATUS

That of the command. If a signal ends the command, rowfs unmounts and ends by
the same signal. 126 if the command cannot be executed, and 127 if it is not
found. Before the command starts, 1 on failure and 2 for a wrong call.

# EXAMPLES

```
rowfs run 'train-*.parquet' train -- python train.py --data train
rowfs run data.rowfs photos --only photos -- cp -r photos copy
```

# SEE ALSO

*rowfs*(1), *rowfs-mount*(1), *user_namespaces*(7)
