"""`breaking` and `lint`: contracts judged by themselves."""
