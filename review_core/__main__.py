from review_core.cli import main

main(prog_name="litmus-review")
