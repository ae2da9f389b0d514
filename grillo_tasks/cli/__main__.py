from grillo_tasks.cli import main

main()
