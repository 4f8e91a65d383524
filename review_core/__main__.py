from review_core.cli import main

if __name__ == "__main__":
    main(prog_name="litmus-review")
