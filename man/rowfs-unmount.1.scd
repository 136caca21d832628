rowfs-unmount(1)

# NAME

rowfs-unmount - end a mount, live or dead

# SYNOPSIS

*rowfs unmount* _MOUNTPOINT_

# DESCRIPTION

Unmounts, and returns once the daemon has gone. It also clears a mount whose
daemon has died. The cache stays for the next mount.

# OPTIONS

; include help-option

# EXIT STATUS

0 when done, 1 if _MOUNTPOINT_ is busy or is no rowfs mount, 2 for a wrong call.

# EXAMPLES

```
rowfs unmount mnt
```

# SEE ALSO

*rowfs*(1), *rowfs-mount*(1)
