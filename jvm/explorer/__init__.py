"""`hotplate explore`: run many schedules of one program from one booted VM, and look for data races in them."""
