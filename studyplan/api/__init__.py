"""The Python functions behind the commands. Heavy libraries load when one of them needs them."""
