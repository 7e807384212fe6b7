"""The network-free method: rules act on molecules that are held one by one."""
